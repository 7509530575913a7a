// RMS normalisation and int8 quantisation in one kernel. For each row:
//
//   y = clamp(round(x / sqrt(mean(x^2) + 1e-6) * gamma * scale + offset), -128, 127)
//
// A row is read twice, the second time from cache, and nothing in between is stored. The
// arithmetic is float32, since squares overflow float16.
#include <stdint.h>
#include <string.h>

#include "simd.h"

enum { STEP = 4 * LANES };

INLINE float32x4_t widen(uint16x4_t halves) {
#if __ARM_FP & 2
  return vcvt_f32_f16(vreinterpret_f16_u16(halves));
#else
  // Plain ARMv7 has no conversion. Move the fields and change the exponent's bias; zeros and
  // subnormals are integers times 2^-24.
  uint32x4_t bits = vmovl_u16(halves), magnitude = bits & 0x7fff;
  uint32x4_t normal = (magnitude << 13) + ((127 - 15) << 23);
  uint32x4_t small = vreinterpretq_u32_f32(vcvtq_n_f32_u32(magnitude, 24));
  uint32x4_t value = vbslq_u32(vcltq_u32(magnitude, vdupq_n_u32(0x0400)), small, normal);
  uint32x4_t not_finite = vcgeq_u32(magnitude, vdupq_n_u32(0x7c00)) & 0x7f800000;
  return vreinterpretq_f32_u32(value | not_finite | (bits ^ magnitude) << 16);
#endif
}

INLINE float32x4x4_t load_step(const __fp16* from) {
  uint16x8_t low = vld1q_u16((const uint16_t*)from), high = vld1q_u16((const uint16_t*)from + 8);
  float32x4x4_t wide = {{widen(vget_low_u16(low)), widen(vget_high_u16(low)),
                         widen(vget_low_u16(high)), widen(vget_high_u16(high))}};
  return wide;
}

// The last `count` values of a row, fewer than a step, followed by zeros.
static float32x4x4_t load_tail(const __fp16* from, size_t count) {
  __fp16 padded[STEP] = {0};
  memcpy(padded, from, count * sizeof *from);
  return load_step(padded);
}

// Floats near 1.5 * 2^23 are one apart, so adding that rounds to the nearest integer, ties to
// even, and leaves it in the low bits. ARMv7 has no other way to do so. `bias` includes the offset.
#define ROUNDER 0x1.8p23f

INLINE int8x16_t quantize(float32x4x4_t x, const float* weights, float inverse_rms,
                          float32x4_t bias) {
  float32x4x4_t w = vld1q_f32_x4(weights);
  int16x4_t narrow[4];
  UNROLL for (int i = 0; i < 4; i++) {
    float32x4_t rounded = scale_add(bias, x.val[i] * w.val[i], inverse_rms);
    // Every step from here saturates, which is the clamp.
    narrow[i] = vqmovn_s32(
        vqsubq_s32(vreinterpretq_s32_f32(rounded), vreinterpretq_s32_f32(vdupq_n_f32(ROUNDER))));
  }
  return vcombine_s8(vqmovn_s16(vcombine_s16(narrow[0], narrow[1])),
                     vqmovn_s16(vcombine_s16(narrow[2], narrow[3])));
}

// x is rows x columns, gamma has one value for each column, and y (out) has x's shape.
// `weights` is a workspace of round_up(columns, 16) floats.
void rms_norm_quant_neon(const __fp16* x, const __fp16* gamma, int8_t* y, size_t rows,
                         size_t columns, float scale, int offset, float* weights) {
  size_t rest = columns % STEP, whole = columns - rest;
  float32x4_t bias = vdupq_n_f32(ROUNDER + (float)offset);

  // All rows share gamma * scale, and the product of two float16 values is exact in float32.
  for (size_t i = 0; i < columns; i += STEP) {
    float32x4x4_t g = i < whole ? load_step(gamma + i) : load_tail(gamma + i, rest);
    UNROLL for (int v = 0; v < 4; v++) vst1q_f32(weights + i + v * LANES, g.val[v] * scale);
  }

  for (size_t row = 0; row < rows; row++, x += columns, y += columns) {
    float32x4x4_t tail = {0};
    if (rest > 0) tail = load_tail(x + whole, rest);

    float32x4_t squares[4];
    UNROLL for (int v = 0; v < 4; v++) squares[v] = tail.val[v] * tail.val[v];
    UNROLL_BY(2) for (size_t i = 0; i < whole; i += STEP) {
      float32x4x4_t step = load_step(x + i);
      UNROLL for (int v = 0; v < 4; v++) {
        squares[v] = multiply_add(squares[v], step.val[v], step.val[v]);
      }
    }
    float mean = add_lanes((squares[0] + squares[1]) + (squares[2] + squares[3])) / (float)columns;
    float inverse_rms = 1 / __builtin_sqrtf(mean + 1e-6f);

    for (size_t i = 0; i < whole; i += STEP) {
      vst1q_s8(y + i, quantize(load_step(x + i), weights + i, inverse_rms, bias));
    }
    if (rest > 0) {
      int8_t last[STEP];
      vst1q_s8(last, quantize(tail, weights + whole, inverse_rms, bias));
      memcpy(y + whole, last, rest);
    }
  }
}
