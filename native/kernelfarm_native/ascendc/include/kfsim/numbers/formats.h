// How each small floating-point type maps its bits to values.
#pragma once

#include "kfsim/numbers/rounding.h"

namespace kfsim {

struct Float32 : BinaryFormat<uint32_t, 8, 23, 127, 0x7F7FFFFF, 0x7F800000, 0x7FFFFFFF> {};
struct Float16 : BinaryFormat<uint16_t, 5, 10, 15, 0x7BFF, 0x7C00, 0x7FFF> {};
struct BFloat16 : BinaryFormat<uint16_t, 8, 7, 127, 0x7F7F, 0x7F80, 0x7FFF> {};
struct Float8E5M2 : BinaryFormat<uint8_t, 5, 2, 15, 0x7B, 0x7C, 0x7F> {};
struct Float8E4M3 : BinaryFormat<uint8_t, 4, 3, 7, 0x7E, 0x7F, 0x7F> {};
// Two to a byte. As a scalar, the low four bits count.
struct Float4E2M1 : BinaryFormat<uint8_t, 2, 1, 1, 7, 7, 0> {};
struct Float4E1M2 : BinaryFormat<uint8_t, 1, 2, 1, 7, 7, 0> {};

// A power of two: a bfloat16 without its sign and mantissa.
struct Float8E8M0 {
  using Bits = uint8_t;

  static constexpr Bits encode(float value, RoundMode, Overflow) {
    const Bits exponent = std::bit_cast<uint32_t>(value) >> 23;
    return value != value ? 0xFF : exponent == 0xFF ? 0xFE : exponent;
  }
  static constexpr float decode(Bits bits) {
    return std::bit_cast<float>(bits == 0xFF ? 0x7FC00000u
                                : bits       ? uint32_t{bits} << 23
                                             : 1u << 22);
  }
};

// HiFloat8 trades mantissa for exponent as values leave 1. After the sign, a prefix code gives the
// exponent's width; the exponent is a sign and a magnitude whose leading one is left out.
struct HiFloat8 {
  using Bits = uint8_t;
  static constexpr Bits kNan = 0x80, kInfinity = 0x6F, kMax = 0x6E;

  // It rounds half away from zero, or under CAST_HYBRID takes the value's own low bits as a random
  // threshold, which are fewer if it came from a half.
  static constexpr Bits encode(float value, RoundMode mode, Overflow overflow,
                               bool from_half = false) {
    if (value != value) return overflow == Overflow::kNatural ? kNan : 0;
    const uint32_t bits = std::bit_cast<uint32_t>(value), fraction = bits & 0x7FFFFF;
    const Bits sign = bits >> 31 << 7;
    int exponent = int(bits >> 23 & 0xFF) - 127;
    if (exponent < -23) return 0;

    const int kept = mantissa_bits(exponent);
    const uint32_t rest = exponent == -23 ? 1u << 31 | fraction << 8 : fraction << (9 + kept);
    const bool random = mode == RoundMode::CAST_HYBRID && kept < 3;
    const bool up = !random     ? rest >> 31
                    : from_half ? rest >> 30 >= ((fraction >> 12 & 2) | 1)
                                : rest >> 18 >= (fraction & 0x3FFF);
    uint32_t mantissa = (fraction >> (23 - kept)) + up;
    exponent += mantissa >> kept;
    mantissa &= (1u << kept) - 1;

    if (exponent > 15 || (exponent == 15 && mantissa))
      return sign | (overflow == Overflow::kNatural ? kInfinity : kMax);
    if (exponent < -15) return exponent == -23 ? 0 : sign | (exponent + 23);
    if (exponent == 0) return sign | 0x08 | mantissa;
    const uint32_t distance = exponent < 0 ? -exponent : exponent;
    const int width = std::bit_width(distance);
    const uint32_t field = (distance ^ 1u << (width - 1)) | uint32_t(exponent < 0) << (width - 1);
    return sign | (width == 1 ? 0x10 : (width - 1) << 5) | field << mantissa_bits(exponent) |
           mantissa;
  }

  static constexpr float decode(Bits bits) {
    const uint32_t sign = uint32_t(bits >> 7) << 31, code = bits & 0x7F;
    if (code == 0) return sign ? std::numeric_limits<float>::quiet_NaN() : 0;
    if (code == kInfinity) return std::bit_cast<float>(sign | 0x7F800000);
    if (code < 8) return std::bit_cast<float>(sign | (code + 127 - 23) << 23);
    const int width = code < 0x10 ? 0 : code < 0x20 ? 1 : (code >> 5) + 1;
    const int kept = width < 3 ? 3 : 5 - width;
    const int top = 1 << width >> 1, field = code >> kept & ((1 << width) - 1);
    const int exponent = field & top ? -(field | top) : field | top;
    return std::bit_cast<float>(sign | uint32_t(exponent + 127) << 23 |
                                (code & ((1u << kept) - 1)) << (23 - kept));
  }

 private:
  static constexpr int mantissa_bits(int exponent) {
    const int distance = exponent < 0 ? -exponent : exponent;
    return distance < 4 ? 3 : distance < 8 ? 2 : distance < 16 ? 1 : 0;
  }
};

}  // namespace kfsim
