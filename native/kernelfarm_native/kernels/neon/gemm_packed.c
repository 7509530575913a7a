// GEMM, step 4: the largest tile that the registers hold (panel.c), fed from a packed copy of b.
// In place, the rows of a 16-column strip lie far apart: each costs a TLB entry, and when n is a
// power of two they all fight for a few cache sets. Packed, the strip is one sequential run.
//
// Build with panel.c.
#include "panel.h"

// c (m x n, out) = a (m x k) * b (k x n), all row-major. `panel` is a workspace of 16 * k floats.
void gemm_packed(const float* a, const float* b, float* c, size_t m, size_t n, size_t k,
                 float* panel) {
  for (size_t column = 0; column < n; column += PANEL_COLUMNS) {
    size_t columns = min_size(n - column, PANEL_COLUMNS);
    pack_panel(panel, b + column, n, k, columns);
    multiply_panel(a, k, panel, PANEL_COLUMNS, c + column, n, m, columns, k, false);
  }
}
