// Sum, step 4: several accumulators. An addition takes up to four cycles and a big core starts two
// each cycle, so it takes eight independent chains to keep the core busy. Shorter chains also
// round less.
#include "simd.h"

enum { CHAINS = 8, STEP = 2 * CHAINS * LANES };

// Returns the sum of x[0..count).
float sum_unrolled(const float* x, size_t count) {
  float32x4_t sums[CHAINS];
  UNROLL for (int i = 0; i < CHAINS; i++) sums[i] = vdupq_n_f32(0);

  for (; count >= STEP; count -= STEP) {
    UNROLL for (int first = 0; first < STEP / LANES; first += 4) {
      float32x4x4_t loaded = vld1q_f32_x4(x);
      x = advance(x, 4 * LANES);
      UNROLL for (int i = 0; i < 4; i++) sums[(first + i) % CHAINS] += loaded.val[i];
    }
  }
  UNROLL for (int half = CHAINS / 2; half > 0; half /= 2) {
    UNROLL for (int i = 0; i < half; i++) sums[i] += sums[i + half];
  }

  float32x4_t tail = vdupq_n_f32(0);
  for (; count >= LANES; count -= LANES, x += LANES) tail += vld1q_f32(x);
  if (count > 0) tail += load_partial(x, count);
  return add_lanes(sums[0] + tail);
}
