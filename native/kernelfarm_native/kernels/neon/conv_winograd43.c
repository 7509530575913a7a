// 3x3 convolution, step 4: Winograd F(4x4, 3x3), with 2.25 multiplications for each output. The
// points are 0, 1, -1, 2, -2 and infinity. The rows for p and -p differ only in the sign of their
// odd terms, so each pair is computed as even + odd and even - odd.
//
// Build with panel.c. The entries are in winograd.h.
#include "simd.h"

#define TILE 4

// t = B' d
INLINE void transform_input(const float32x4_t d[6], float32x4_t t[6]) {
  float32x4_t even1 = scale_add(d[4], d[2], -4), odd1 = scale_add(d[3], d[1], -4);
  float32x4_t even2 = d[4] - d[2], odd2 = d[3] - d[1];
  t[0] = scale_add(even2, d[2] - d[0], -4);
  t[1] = even1 + odd1;
  t[2] = even1 - odd1;
  t[3] = scale_add(even2, odd2, 2);
  t[4] = scale_add(even2, odd2, -2);
  t[5] = scale_add(d[5] - d[3], odd2, -4);
}

// y = A' m
INLINE void transform_output(const float32x4_t m[6], float32x4_t y[4]) {
  float32x4_t even1 = m[1] + m[2], odd1 = m[1] - m[2];
  float32x4_t even2 = m[3] + m[4], odd2 = m[3] - m[4];
  y[0] = m[0] + even1 + even2;
  y[3] = scale_add(m[5] + odd1, odd2, 8);
  y[1] = scale_add(odd1, odd2, 2);
  y[2] = scale_add(even1, even2, 4);
}

#include "winograd.h"
