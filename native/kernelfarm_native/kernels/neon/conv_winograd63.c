// 3x3 convolution, step 5: Winograd F(6x6, 3x3), with 1.78 multiplications for each output. The
// points are 0, 1, -1, 2, -2, 1/2, -1/2 and infinity. The weights grow sevenfold and tiles overhang
// small images, so this pays only on large ones.
//
// Build with panel.c. The entries are in winograd.h.
#include "simd.h"

#define TILE 6

// t = B' d
INLINE void transform_input(const float32x4_t d[8], float32x4_t t[8]) {
  t[0] = scale_add(d[6] - d[0], d[2] - d[4], 5.25f);
  t[7] = scale_add(d[7] - d[1], d[3] - d[5], 5.25f);

  float32x4_t even = scale_add(d[6] + d[2], d[4], -4.25f);
  float32x4_t odd = scale_add(d[5] + d[1], d[3], -4.25f);
  t[1] = even + odd;
  t[2] = even - odd;

  even = scale_add(scale_add(d[6], d[4], -1.25f), d[2], 0.25f);
  odd = scale_add(scale_add(d[5] + d[5], d[3], -2.5f), d[1], 0.5f);
  t[3] = even + odd;
  t[4] = even - odd;

  even = scale_add(scale_add(d[6], d[4], -5), d[2], 4);
  odd = scale_add(scale_add(d[1] + d[1], d[3], -2.5f), d[5], 0.5f);
  t[5] = even + odd;
  t[6] = even - odd;
}

// y = A' m
INLINE void transform_output(const float32x4_t m[8], float32x4_t y[6]) {
  float32x4_t even1 = m[1] + m[2], odd1 = m[1] - m[2];
  float32x4_t even2 = m[3] + m[4], odd2 = m[3] - m[4];
  float32x4_t even_half = m[5] + m[6], odd_half = m[5] - m[6];
  y[0] = m[0] + even1 + even2 + even_half;
  y[5] = scale_add(scale_add(m[7] + odd1, odd2, 32), odd_half, 1.0f / 32);
  y[1] = scale_add(scale_add(odd1, odd2, 2), odd_half, 1.0f / 2);
  y[2] = scale_add(scale_add(even1, even2, 4), even_half, 1.0f / 4);
  y[3] = scale_add(scale_add(odd1, odd2, 8), odd_half, 1.0f / 8);
  y[4] = scale_add(scale_add(even1, even2, 16), even_half, 1.0f / 16);
}

#include "winograd.h"
