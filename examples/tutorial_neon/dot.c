#include <arm_neon.h>
#include <stddef.h>

#ifndef SUMS
#define SUMS 1
#endif

float dot_scalar(const float* a, const float* b, size_t n) {
  float sum = 0;
  for (size_t i = 0; i < n; ++i) sum += a[i] * b[i];
  return sum;
}

// Each multiply-add waits for the last one on its sum, so several sums keep the core busier.
float dot_neon(const float* a, const float* b, size_t n) {
  float32x4_t sums[SUMS] = {0};
  size_t i = 0;
  for (; i + 4 * SUMS <= n; i += 4 * SUMS) {
    for (int k = 0; k < SUMS; ++k) {
      sums[k] = vfmaq_f32(sums[k], vld1q_f32(a + i + 4 * k), vld1q_f32(b + i + 4 * k));
    }
  }
  for (int k = 1; k < SUMS; ++k) sums[0] = vaddq_f32(sums[0], sums[k]);
  return vaddvq_f32(sums[0]) + dot_scalar(a + i, b + i, n - i);
}
