// GEMM, step 2: swap the two inner loops. A row of c is a weighted sum of the rows of b, so every
// access is sequential and four columns go at once. Each multiply-add still costs two loads and a
// store.
#include <string.h>

#include "simd.h"

// c (m x n, out) = a (m x k) * b (k x n), all row-major.
void gemm_vector(const float* a, const float* b, float* c, size_t m, size_t n, size_t k) {
  size_t rest = n % LANES, whole = n - rest;
  for (size_t row = 0; row < m; row++, a += k, c += n) {
    memset(c, 0, n * sizeof(float));
    for (size_t i = 0; i < k; i++) {
      const float* b_row = b + i * n;
      float weight = a[i];
      for (size_t column = 0; column < whole; column += LANES) {
        vst1q_f32(c + column, scale_add(vld1q_f32(c + column), vld1q_f32(b_row + column), weight));
      }
      if (rest > 0) {
        float32x4_t sums = load_partial(c + whole, rest);
        store_partial(c + whole, scale_add(sums, load_partial(b_row + whole, rest), weight), rest);
      }
    }
  }
}
