// Sum, step 2: four running sums in the lanes of one register.
#include "simd.h"

// Returns the sum of x[0..count).
float sum_intrinsics(const float* x, size_t count) {
  float32x4_t sums = vdupq_n_f32(0);
  for (; count >= LANES; count -= LANES, x += LANES) sums += vld1q_f32(x);

  float tail = 0;
  for (size_t i = 0; i < count; i++) tail += x[i];
  return add_lanes(sums) + tail;
}
