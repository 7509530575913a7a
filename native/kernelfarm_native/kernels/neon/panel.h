// The micro-kernel behind the packed GEMMs and every convolution: rows of a times one panel of b.
// A panel is a strip of b, as wide as the register tile. Strides count floats.
#pragma once

#include <stdbool.h>

#include "simd.h"

#if defined(__aarch64__)
enum { TILE_ROWS = 5, TILE_VECTORS = 4 };
#else
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };
#endif
enum { PANEL_COLUMNS = TILE_VECTORS * LANES };

// Copies `columns` (at most PANEL_COLUMNS) of `depth` rows of b into one run of memory, with rows
// PANEL_COLUMNS apart. A short row is filled with zeros to a whole vector.
void pack_panel(float* panel, const float* b, size_t b_stride, size_t depth, size_t columns);

// Packs all of b (depth x columns), panel after panel. The panel that starts at column j begins at
// packed + j * depth, so `packed` needs depth * round_up(columns, PANEL_COLUMNS) floats.
void pack_panels(float* packed, const float* b, size_t b_stride, size_t depth, size_t columns);

// c (rows x columns) = a (rows x depth) * panel (depth x columns), or += if `accumulate`.
// `columns` is 1 to PANEL_COLUMNS. The panel's rows are read in whole vectors; a and c are touched
// only within their bounds.
void multiply_panel(const float* a, size_t a_stride, const float* panel, size_t panel_stride,
                    float* c, size_t c_stride, size_t rows, size_t columns, size_t depth,
                    bool accumulate);

// c (rows x columns) = a (rows x depth) * b, from pack_panels. It takes `block_depth` of the depth
// at a time, so that the piece of the panel in use stays in L1 while the rows of a pass over it.
void multiply_panels(const float* a, size_t a_stride, const float* packed, float* c,
                     size_t c_stride, size_t rows, size_t columns, size_t depth,
                     size_t block_depth);
