// 3x3 convolution, step 3: Winograd F(2x2, 3x3), with 4 multiplications for each output in place
// of 9. The points are 0, 1, -1 and infinity, so the transforms only add and subtract.
//
// Build with panel.c. The entries are in winograd.h.
#include "simd.h"

#define TILE 2

// t = B' d
INLINE void transform_input(const float32x4_t d[4], float32x4_t t[4]) {
  t[0] = d[2] - d[0];
  t[1] = d[2] + d[1];
  t[2] = d[2] - d[1];
  t[3] = d[3] - d[1];
}

// y = A' m
INLINE void transform_output(const float32x4_t m[4], float32x4_t y[2]) {
  y[0] = m[1] + m[2] + m[0];
  y[1] = m[1] - m[2] + m[3];
}

#include "winograd.h"
