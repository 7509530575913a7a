// Included after the source of one variant, which VARIANT names.
#include "sweep.h"

enum { BLOCK_ROWS = 6, BLOCK_DEPTH = 8 };

static void reference(const float* x, const float* w, double* y, int height, int width, int inputs,
                      int outputs) {
  memset(y, 0, height * width * outputs * sizeof *y);
  for (int pixel = 0; pixel < height * width; pixel++, y += outputs) {
    for (int tap = 0; tap < 9; tap++) {
      int line = pixel / width + tap / 3 - 1, column = pixel % width + tap % 3 - 1;
      if (line < 0 || line >= height || column < 0 || column >= width) continue;
      for (int i = 0; i < inputs; i++) {
        double value = x[(line * width + column) * inputs + i];
        for (int o = 0; o < outputs; o++) y[o] += value * w[(tap * inputs + i) * outputs + o];
      }
    }
  }
}

static void check(size_t height, size_t width, size_t inputs, size_t outputs, const double* g) {
  static double expected[1 << 14];
  const float* x = random_floats(0, height * width * inputs);
  const float* w = random_floats(1, 9 * inputs * outputs);
  float* y = floats(2, height * width * outputs);
  size_t matrix = inputs * round_up(outputs, 16);
  double share = 0;  // Without Winograd's divisions, the test's values give exact results.
#if defined(TILE)
  size_t planes = plane_floats(BLOCK_ROWS, inputs) + plane_floats(BLOCK_ROWS, outputs);
  float *weights = floats(3, POSITIONS * matrix),
        *workspace = floats(4, POSITIONS * planes + inputs + outputs);
  conv_winograd_prepare(w, weights, inputs, outputs, g);
  conv_winograd(x, weights, y, height, width, inputs, outputs, workspace, BLOCK_ROWS, BLOCK_DEPTH);
  share = 1e-4;
#elif defined(IM2COL)
  float *weights = floats(3, 9 * matrix), *workspace = floats(4, BLOCK_ROWS * 9 * inputs);
  conv_im2col_prepare(w, weights, inputs, outputs);
  conv_im2col(x, weights, y, height, width, inputs, outputs, workspace, BLOCK_ROWS, BLOCK_DEPTH);
#else
  float* weights = floats(3, 9 * matrix);
  conv_direct_prepare(w, weights, inputs, outputs);
  conv_direct(x, weights, y, height, width, inputs, outputs);
#endif
  reference(x, w, expected, height, width, inputs, outputs);
  snprintf(label, sizeof label, "%zux%zu, %zu to %zu channels", height, width, inputs, outputs);
  compare(VARIANT, y, expected, height * width * outputs, share);
}

// Returns how many convolutions it checked. `g` is Winograd's filter transform.
int sweep(int guard_first, const double* g) {
  guard_before = guard_first;
  EACH(height, 0, 1, 2, 3, 4, 5, 6, 7, 13) EACH(width, 0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13) {
    check(height, width, 1, 2, g);
    if (height % 3 == 1) check(height, width, 5, 4, g);
  }
  EACH(inputs, 0, 1, 2, 3, 4, 5, 7, 8, 9, 17) EACH(outputs, 0, 1, 3, 4, 5, 8, 12, 15, 16, 17) {
    check(2, 3, inputs, outputs, g);
  }
  return cases;
}
