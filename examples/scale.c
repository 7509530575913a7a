#include <arm_neon.h>
#include <stddef.h>

// y = k * x, for n floats.
void scale(const float* x, float* y, size_t n, float k) {
  size_t i = 0;
  for (; i + 4 <= n; i += 4) vst1q_f32(y + i, vmulq_n_f32(vld1q_f32(x + i), k));
  for (; i < n; i++) y[i] = k * x[i];
}
