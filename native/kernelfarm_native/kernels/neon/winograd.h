// Winograd convolution F(TILE x TILE, 3 x 3), for any TILE. The file that includes this defines
// TILE and the two one-dimensional transforms; docs/neon-kernels.md derives them.
//
// A tile of outputs depends on a patch d of POINTS x POINTS inputs. For one filter g,
//
//   tile = A' [ (G g G') * (B' d B) ] A        (' transposes, * multiplies element by element)
//
// which takes POINTS^2 multiplications where the definition takes 9 * TILE^2. The sum over input
// channels can be done inside the brackets, and there, for each of the POINTS^2 positions, it is a
// GEMM: (tiles x inputs) times (inputs x outputs). The lanes of a vector are always four channels,
// so nothing is ever transposed.
#pragma once

#include <string.h>

#include "panel.h"

enum { POINTS = TILE + 2, POSITIONS = POINTS * POINTS };

// Between its two passes, a transform holds POSITIONS vectors. When those outnumber the registers,
// a loop over a small array is shorter than the spills that unrolling it would bring.
#if TILE == 2
#define EACH_LINE UNROLL
#else
#define EACH_LINE NO_UNROLL
#endif

// The floats between one position's matrix and the next. A transform touches all of them at once;
// an odd number of cache lines spreads them over the cache's sets.
INLINE size_t plane_floats(size_t tiles, size_t channels) {
  return (divide_up(tiles * round_up(channels, LANES), 16) | 1) * 16;
}

// B' d B for `channels` (a multiple of four) of the patch whose pixels are listed row by row.
__attribute__((noinline)) static void transform_patch(const float* const* pixels, size_t channels,
                                                      float* planes, size_t plane) {
  for (size_t channel = 0; channel < channels; channel += LANES) {
    float32x4_t half_done[POINTS][POINTS], in[POINTS], out[POINTS];
    const float* const* pixel = advance(pixels, 0);
    EACH_LINE for (int row = 0; row < POINTS; row++) {
      UNROLL for (int i = 0; i < POINTS; i++) in[i] = vld1q_f32(*pixel++ + channel);
      transform_input(in, out);
      UNROLL for (int i = 0; i < POINTS; i++) half_done[i][row] = out[i];
    }
    float* to = planes + channel;
    EACH_LINE for (int column = 0; column < POINTS; column++) {
      transform_input(half_done[column], out);
      UNROLL for (int i = 0; i < POINTS; i++) store_and_step(&to, plane, out[i]);
    }
  }
}

// A' m A for `channels` (a multiple of four), written to the tile's pixels, listed row by row.
// Like transform_patch, it walks the positions column by column.
__attribute__((noinline)) static void transform_tile(const float* planes, size_t plane,
                                                     size_t channels, float* const* pixels) {
  for (size_t channel = 0; channel < channels; channel += LANES) {
    float32x4_t half_done[TILE][POINTS], in[POINTS], out[TILE];
    const float* from = planes + channel;
    EACH_LINE for (int column = 0; column < POINTS; column++) {
      UNROLL for (int i = 0; i < POINTS; i++) in[i] = load_and_step(&from, plane);
      transform_output(in, out);
      UNROLL for (int i = 0; i < TILE; i++) half_done[i][column] = out[i];
    }
    EACH_LINE for (int row = 0; row < TILE; row++) {
      transform_output(half_done[row], out);
      UNROLL for (int i = 0; i < TILE; i++) vst1q_f32(pixels[row * TILE + i] + channel, out[i]);
    }
  }
}

typedef struct {
  size_t height, width, channels;
} Shape;

// Transforms the patch of x under the tile at (top, left). Pixels in the padding read `zeros`.
static void read_patch(const float* x, Shape shape, size_t top, size_t left, const float* zeros,
                       float* planes, size_t plane) {
  const float* pixels[POSITIONS];
  for (size_t row = 0; row < POINTS; row++) {
    size_t line = top + row - 1;  // Before the first, this wraps to a huge number: outside too.
    size_t start = (line * shape.width + left - 1) * shape.channels;
    UNROLL for (size_t i = 0; i < POINTS; i++) {
      bool inside = line < shape.height && left + i - 1 < shape.width;
      pixels[row * POINTS + i] = inside ? x + (start + i * shape.channels) : zeros;
    }
  }
  size_t rest = shape.channels % LANES, whole = shape.channels - rest;
  transform_patch(pixels, whole, planes, plane);
  if (rest == 0) return;

  float padded[POSITIONS][LANES];
  NO_UNROLL for (size_t i = 0; i < POSITIONS; i++) {
    vst1q_f32(padded[i], load_partial(pixels[i] + whole, rest));
    pixels[i] = padded[i];
  }
  transform_patch(pixels, LANES, planes + whole, plane);
}

// Writes the tile of y at (top, left). Pixels past the image's edge go to `discard`.
static void write_tile(float* y, Shape shape, size_t top, size_t left, float* discard,
                       const float* planes, size_t plane) {
  float* pixels[TILE * TILE];
  for (size_t row = 0; row < TILE; row++) {
    size_t start = ((top + row) * shape.width + left) * shape.channels;
    UNROLL for (size_t i = 0; i < TILE; i++) {
      bool inside = top + row < shape.height && left + i < shape.width;
      pixels[row * TILE + i] = inside ? y + (start + i * shape.channels) : discard;
    }
  }
  size_t rest = shape.channels % LANES, whole = shape.channels - rest;
  transform_tile(planes, plane, whole, pixels);
  if (rest == 0) return;

  float padded[TILE * TILE][LANES], *padded_pixels[TILE * TILE];
  for (size_t i = 0; i < TILE * TILE; i++) padded_pixels[i] = padded[i];
  transform_tile(planes + whole, plane, LANES, padded_pixels);
  NO_UNROLL for (size_t i = 0; i < TILE * TILE; i++) {
    store_partial(pixels[i] + whole, vld1q_f32(padded[i]), rest);
  }
}

// Computes G g G' for every filter of w (3 x 3 x inputs x outputs), in double so that each weight
// is rounded once. `matrix` is G (POINTS x 3). `weights` receives one packed matrix for each
// position: POSITIONS * inputs * round_up(outputs, 16) floats.
void conv_winograd_prepare(const float* w, float* weights, size_t inputs, size_t outputs,
                           const double* matrix) {
  size_t columns = round_up(outputs, PANEL_COLUMNS);
  for (size_t input = 0; input < inputs; input++) {
    for (size_t output = 0; output < columns; output++) {
      double g[3][3];
      for (size_t tap = 0; tap < 9; tap++) {
        g[tap / 3][tap % 3] = output < outputs ? w[(tap * inputs + input) * outputs + output] : 0;
      }
      size_t lane = output % PANEL_COLUMNS;
      float* to = weights + (output - lane) * inputs + input * PANEL_COLUMNS + lane;
      NO_UNROLL for (const double* u = matrix; u < matrix + 3 * POINTS; u += 3) {
        double half[3];
        for (int i = 0; i < 3; i++) half[i] = g[i][0] * u[0] + g[i][1] * u[1] + g[i][2] * u[2];
        for (const double* v = matrix; v < matrix + 3 * POINTS; v += 3, to += inputs * columns) {
          *to = (float)(v[0] * half[0] + v[1] * half[1] + v[2] * half[2]);
        }
      }
    }
  }
}

// y (height x width x outputs, out) = x (height x width x inputs) under the prepared weights.
// It takes `block_tiles` through all three stages at a time, so that they stay in cache. Block
// sizes are positive. The workspace holds, in floats,
//   POSITIONS * (plane_floats(block_tiles, inputs) + plane_floats(block_tiles, outputs))
//   + inputs + outputs.
void conv_winograd(const float* x, const float* weights, float* y, size_t height, size_t width,
                   size_t inputs, size_t outputs, float* workspace, size_t block_tiles,
                   size_t block_depth) {
  Shape x_shape = {height, width, inputs}, y_shape = {height, width, outputs};
  size_t in_stride = round_up(inputs, LANES), in_plane = plane_floats(block_tiles, inputs);
  size_t out_stride = round_up(outputs, LANES), out_plane = plane_floats(block_tiles, outputs);
  size_t weights_plane = inputs * round_up(outputs, PANEL_COLUMNS);
  float *patches = workspace, *products = patches + POSITIONS * in_plane;
  float *zeros = products + POSITIONS * out_plane, *discard = zeros + inputs;
  memset(zeros, 0, inputs * sizeof(float));

  size_t across = divide_up(width, TILE), tiles = across * divide_up(height, TILE);
  for (size_t first = 0; first < tiles; first += block_tiles) {
    size_t count = min_size(tiles - first, block_tiles);
    for (size_t i = 0, tile = first; i < count; i++, tile++) {
      read_patch(x, x_shape, tile / across * TILE, tile % across * TILE, zeros,
                 patches + i * in_stride, in_plane);
    }
    for (size_t position = 0; position < POSITIONS; position++) {
      multiply_panels(patches + position * in_plane, in_stride, weights + position * weights_plane,
                      products + position * out_plane, out_stride, count, out_stride, inputs,
                      block_depth);
    }
    for (size_t i = 0, tile = first; i < count; i++, tile++) {
      write_tile(y, y_shape, tile / across * TILE, tile % across * TILE, discard,
                 products + i * out_stride, out_plane);
    }
  }
}
