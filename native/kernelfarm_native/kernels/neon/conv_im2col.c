// 3x3 convolution, step 2: copy each output's 3 x 3 x inputs window into a row of a matrix, and
// the convolution is one GEMM. The copy is nine times the image, so it is made a block at a time
// and used while it is still in cache. In return the micro-kernel gets long runs of full tiles,
// which pays when few input channels feed many outputs.
//
// Build with panel.c.
#include <string.h>

#include "panel.h"

// Packs w (3 x 3 x inputs x outputs) into `weights`: 9 * inputs * round_up(outputs, 16) floats.
void conv_im2col_prepare(const float* w, float* weights, size_t inputs, size_t outputs) {
  pack_panels(weights, w, outputs, 9 * inputs, outputs);
}

// Copies the windows of `count` pixels of one line, from `column` on, to consecutive rows of `to`.
static void copy_windows(float* to, const float* x, size_t line, size_t column, size_t count,
                         size_t height, size_t width, size_t inputs) {
  size_t run = 3 * inputs, window = 3 * run;
  for (size_t dy = 0; dy < 3; dy++, to += run) {
    if (line + dy < 1 || line + dy > height) {
      for (size_t i = 0; i < count; i++) memset(to + i * window, 0, run * sizeof(float));
      continue;
    }
    const float* from = x + ((line + dy - 1) * width + column) * inputs;
    size_t first = 0, end = count;
    if (column == 0) {
      memset(to, 0, run * sizeof(float));
      copy_floats(to + inputs, from, min_size(width, 2) * inputs);
      first++;
    }
    if (column + count == width && first < end) {
      end--;
      copy_floats(to + end * window, from + end * inputs - inputs, 2 * inputs);
      memset(to + end * window + 2 * inputs, 0, inputs * sizeof(float));
    }
    for (size_t i = first; i < end; i++) {
      copy_floats(to + i * window, from + i * inputs - inputs, run);
    }
  }
}

// y (height x width x outputs, out) = x (height x width x inputs) under the prepared weights.
// `windows` is a workspace of block_pixels * 9 * inputs floats. Block sizes are positive.
void conv_im2col(const float* x, const float* weights, float* y, size_t height, size_t width,
                 size_t inputs, size_t outputs, float* windows, size_t block_pixels,
                 size_t block_depth) {
  size_t pixels = height * width, window = 9 * inputs;
  for (size_t first = 0; first < pixels; first += block_pixels) {
    size_t rows = min_size(pixels - first, block_pixels);
    for (size_t row = 0, count; row < rows; row += count) {
      size_t line = (first + row) / width, column = (first + row) % width;
      count = min_size(rows - row, width - column);
      copy_windows(windows + row * window, x, line, column, count, height, width, inputs);
    }
    multiply_panels(windows, window, weights, y + first * outputs, outputs, rows, outputs, window,
                    block_depth);
  }
}
