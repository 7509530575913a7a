// GEMM, step 3: a register tile. A 4 x 8 patch of c stays in eight registers for the whole of k.
// Each vector of b then serves four rows and each value of a eight columns, and the loop stores
// nothing. The edges are left to scalar code, and b is still read with a long stride.
#include "simd.h"

enum { ROWS = 4, VECTORS = 2, COLUMNS = VECTORS * LANES };

static void multiply_tile(const float* a, const float* b, float* c, size_t n, size_t k) {
  float32x4_t sums[ROWS][VECTORS];
  UNROLL for (int r = 0; r < ROWS; r++) sums[r][0] = sums[r][1] = vdupq_n_f32(0);

  size_t i = 0;
  // A multiply-add can take its factor from any lane, so one load of a serves four steps of k.
  for (; i + LANES <= k; i += LANES) {
    float32x4_t a_rows[ROWS];
    UNROLL for (int r = 0; r < ROWS; r++) a_rows[r] = vld1q_f32(a + r * k + i);
    UNROLL for (int lane = 0; lane < LANES; lane++, b += n) {
      UNROLL for (int v = 0; v < VECTORS; v++) {
        float32x4_t b_row = vld1q_f32(b + v * LANES);
        UNROLL for (int r = 0; r < ROWS; r++) {
          sums[r][v] = scale_add(sums[r][v], b_row, a_rows[r][lane]);
        }
      }
    }
  }
  for (; i < k; i++, b += n) {
    UNROLL for (int v = 0; v < VECTORS; v++) {
      float32x4_t b_row = vld1q_f32(b + v * LANES);
      UNROLL for (int r = 0; r < ROWS; r++) sums[r][v] = scale_add(sums[r][v], b_row, a[r * k + i]);
    }
  }

  UNROLL for (int r = 0; r < ROWS; r++) {
    UNROLL for (int v = 0; v < VECTORS; v++) vst1q_f32(c + r * n + v * LANES, sums[r][v]);
  }
}

// c (m x n, out) = a (m x k) * b (k x n), all row-major.
void gemm_tile(const float* a, const float* b, float* c, size_t m, size_t n, size_t k) {
  size_t tiled_rows = m - m % ROWS, tiled_columns = n - n % COLUMNS;
  for (size_t row = 0; row < tiled_rows; row += ROWS) {
    for (size_t column = 0; column < tiled_columns; column += COLUMNS) {
      multiply_tile(a + row * k, b + column, c + row * n + column, n, k);
    }
  }

  for (size_t row = 0; row < m; row++) {
    for (size_t column = row < tiled_rows ? tiled_columns : 0; column < n; column++) {
      float sum = 0;
      for (size_t i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
      c[row * n + column] = sum;
    }
  }
}
