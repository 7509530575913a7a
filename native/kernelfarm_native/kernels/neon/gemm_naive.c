// GEMM, step 1: the definition. Each multiply-add needs two loads, and the walk down a column of b
// touches a new cache line at every step.
#include <stddef.h>

// c (m x n, out) = a (m x k) * b (k x n), all row-major.
void gemm_naive(const float* a, const float* b, float* c, size_t m, size_t n, size_t k) {
  for (size_t row = 0; row < m; row++) {
    for (size_t column = 0; column < n; column++) {
      float sum = 0;
      for (size_t i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
      c[row * n + column] = sum;
    }
  }
}
