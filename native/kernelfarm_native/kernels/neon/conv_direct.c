// 3x3 convolution, step 1: straight from the image, with no copy of it.
//
// Channels come last, so the three pixels under one row of the filter are 3 * inputs consecutive
// floats, and the next output's are the same window one pixel on. That is a matrix whose rows
// overlap, and the GEMM micro-kernel can read it in place. The padding is never multiplied: the
// border uses less of the filter.
//
// Build with panel.c.
#include "panel.h"

// Packs w (3 x 3 x inputs x outputs) into `weights`: 9 * inputs * round_up(outputs, 16) floats.
void conv_direct_prepare(const float* w, float* weights, size_t inputs, size_t outputs) {
  pack_panels(weights, w, outputs, 9 * inputs, outputs);
}

// y (height x width x outputs, out) = x (height x width x inputs) under the prepared weights.
void conv_direct(const float* x, const float* weights, float* y, size_t height, size_t width,
                 size_t inputs, size_t outputs) {
  // The filter's middle row reaches every output, so it goes first and overwrites.
  static const size_t filter_rows[3] = {1, 0, 2};
  size_t x_line = width * inputs, y_line = width * outputs, tap = inputs * PANEL_COLUMNS;
  if (height == 0 || width == 0) return;

  for (size_t j = 0; j < outputs; j += PANEL_COLUMNS) {
    size_t columns = min_size(outputs - j, PANEL_COLUMNS);
    const float* panel = weights + j * 9 * inputs;

    // All but the first and last pixel of each line.
    for (size_t line = 0; width > 2 && line < height; line++) {
      for (int pass = 0; pass < 3; pass++) {
        size_t dy = filter_rows[pass];
        if (line + dy < 1 || line + dy > height) continue;
        multiply_panel(x + (line + dy - 1) * x_line, inputs, panel + 3 * dy * tap, PANEL_COLUMNS,
                       y + line * y_line + outputs + j, outputs, width - 2, columns, 3 * inputs,
                       pass > 0);
      }
    }

    // The left and right edges, each as one matrix with a row for every line.
    for (int pass = 0; pass < 3; pass++) {
      size_t dy = filter_rows[pass], lines = dy == 1 ? height : height - 1;
      const float *from = x + (dy == 2 ? x_line : 0), *taps = panel + 3 * dy * tap;
      float* to = y + (dy == 0 ? y_line : 0) + j;
      multiply_panel(from, x_line, taps + tap, PANEL_COLUMNS, to, y_line, lines, columns,
                     min_size(width, 2) * inputs, pass > 0);
      if (width == 1) continue;
      multiply_panel(from + (width - 2) * inputs, x_line, taps, PANEL_COLUMNS,
                     to + (width - 1) * outputs, y_line, lines, columns, 2 * inputs, pass > 0);
    }
  }
}
