// Rounding, in every mode of the chip. It is integer arithmetic without branches on the data, so
// one definition serves constants, scalars and vectorised loops.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace AscendC {

enum class RoundMode : int8_t {
  UNKNOWN = -1,
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD,
  CAST_HYBRID,
};

}  // namespace AscendC

namespace kfsim {

using AscendC::RoundMode;

// What becomes of a value that the target type cannot hold.
enum class Overflow : uint8_t {
  kNatural,  // floats become infinite, integers keep their low bits
  kSaturate,
  kSaturateKeepNan,
};

// `magnitude >> shift`, rounded as a number of that sign. The shift is at least 1.
template <typename U>
[[gnu::always_inline]] constexpr U shift_rounding(U magnitude, U shift, U negative,
                                                  RoundMode mode) {
  const U kept = magnitude >> shift, rest = magnitude - (kept << shift);
  const U tie = U{1} << (shift - 1);
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return kept + (rest != 0 ? negative : 0);
    case RoundMode::CAST_CEIL:
      return kept + (rest != 0 ? negative ^ 1 : 0);
    case RoundMode::CAST_ROUND:
    case RoundMode::CAST_HYBRID:
      return kept + (rest >= tie ? 1 : 0);
    case RoundMode::CAST_TRUNC:
      return kept;
    case RoundMode::CAST_ODD:
      return kept | (rest != 0 ? 1 : 0);
    default:
      return kept + (rest + (kept & 1) > tie ? 1 : 0);
  }
}

// A binary floating-point format with a sign, an exponent and subnormals. `kMax`, `kInfinity` and
// `kNan` are codes: what the largest value, an overflow and a NaN become.
template <typename Storage, int kExponent, int kMantissa, int kBias, uint32_t kMax,
          uint32_t kInfinity, uint32_t kNan>
struct BinaryFormat {
  using Bits = Storage;
  static constexpr int kSignBit = kExponent + kMantissa;
  static constexpr uint32_t kMaxCode = kMax, kMinNormalCode = 1u << kMantissa;

  template <typename Real>
  [[gnu::always_inline]] static constexpr Bits encode(Real value, RoundMode mode,
                                                      Overflow overflow) {
    using U = std::conditional_t<sizeof(Real) == 8, uint64_t, uint32_t>;
    using S = std::make_signed_t<U>;
    constexpr S kFraction = std::numeric_limits<Real>::digits - 1;
    constexpr S kSourceBias = std::numeric_limits<Real>::max_exponent - 1;
    constexpr U kHidden = U{1} << kFraction, kSourceInfinity = (2 * kSourceBias + 1) * kHidden;

    const U bits = std::bit_cast<U>(value), negative = bits >> (8 * sizeof(U) - 1);
    const U magnitude = bits << 1 >> 1;
    const S field = magnitude >> kFraction;
    const U significand = field ? (magnitude & (kHidden - 1)) | kHidden : magnitude;
    const S exponent = (field ? field : 1) - kSourceBias + kBias;
    const S shift = kFraction - kMantissa + (exponent < 1 ? 1 - exponent : 0);
    // The hidden bit adds one to the exponent field, and so does a carry out of the mantissa.
    U code = (U(exponent < 1 ? 0 : exponent - 1) << kMantissa) +
             shift_rounding<U>(significand, shift < kFraction + 3 ? shift : kFraction + 3, negative,
                               mode);

    const U inward = mode == RoundMode::CAST_FLOOR ? negative ^ 1
                     : mode == RoundMode::CAST_CEIL
                         ? negative
                         : mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD;
    const U limit = overflow == Overflow::kNatural ? kInfinity : kMax;
    code = code > kMax ? (inward ? kMax : limit) : code;
    code = magnitude == kSourceInfinity ? limit : code;
    const U nan = overflow == Overflow::kSaturate ? 0 : kNan;
    return magnitude > kSourceInfinity ? nan : code | negative << kSignBit;
  }

  [[gnu::always_inline]] static constexpr float decode(Bits bits) {
    const uint32_t code = bits & ((1u << kSignBit) - 1), sign = uint32_t(bits >> kSignBit) << 31;
    if constexpr (kBias == 127) {
      return std::bit_cast<float>(sign | code << (23 - kMantissa));
    } else {
      constexpr float kStep = std::bit_cast<float>(uint32_t(128 - kBias - kMantissa) << 23);
      uint32_t wide = code < kMinNormalCode
                          ? std::bit_cast<uint32_t>(int32_t(code) * kStep)
                          : (code << (23 - kMantissa)) + (uint32_t(127 - kBias) << 23);
      if (code > kMax) wide = code == kInfinity && kInfinity != kNan ? 0x7F800000 : 0x7FC00000;
      return std::bit_cast<float>(wide | sign);
    }
  }
};

// An integer rounded to `digits` significant bits, at most 53.
template <typename Integer>
constexpr double round_integer(Integer value, int digits, RoundMode mode) {
  const bool negative = value < 0;
  const uint64_t magnitude = negative ? 0 - uint64_t(value) : uint64_t(value);
  const int shift = int(std::bit_width(magnitude)) - digits;
  if (shift <= 0) return double(value);
  const double rounded = double(shift_rounding<uint64_t>(magnitude, shift, negative, mode)) *
                         double(uint64_t{1} << shift);
  return negative ? -rounded : rounded;
}

// The whole number that a float or double rounds to.
template <typename Real>
[[gnu::always_inline]] inline Real round_whole(Real x, RoundMode mode) {
  constexpr bool kFloat = sizeof(Real) == 4;
  const auto truncate = [](Real v) -> Real {
    return kFloat ? __builtin_truncf(v) : Real(__builtin_trunc(v));
  };
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return kFloat ? __builtin_floorf(x) : Real(__builtin_floor(x));
    case RoundMode::CAST_CEIL:
      return kFloat ? __builtin_ceilf(x) : Real(__builtin_ceil(x));
    case RoundMode::CAST_TRUNC:
      return truncate(x);
    case RoundMode::CAST_ROUND: {
      // The largest number below a half: adding a half itself would round that number up.
      constexpr Real kAlmostHalf = Real(0.5) - std::numeric_limits<Real>::epsilon() / 4;
      return truncate(x + (kFloat ? __builtin_copysignf(kAlmostHalf, x)
                                  : Real(__builtin_copysign(kAlmostHalf, x))));
    }
    default:
      return kFloat ? __builtin_rintf(x) : Real(__builtin_rint(x));
  }
}

// A whole number as an integer of `kBits` bits. NaN gives 0 and infinities the limits.
template <typename Integer, int kBits = 8 * sizeof(Integer)>
constexpr Integer whole_to_integer(double whole, Overflow overflow) {
  constexpr int kSpare = 8 * sizeof(Integer) - kBits;
  constexpr Integer kMax = std::numeric_limits<Integer>::max() >> kSpare;
  constexpr Integer kMin = std::numeric_limits<Integer>::min() >> kSpare;
  if (whole != whole) return 0;
  const double magnitude = whole < 0 ? -whole : whole;
  if (overflow != Overflow::kNatural || magnitude == std::numeric_limits<double>::infinity())
    return whole >= double(kMax) ? kMax : whole <= double(kMin) ? kMin : Integer(whole);
  if (magnitude >= 0x1p127) return 0;
  return Integer(uint64_t(__int128(whole)));
}

}  // namespace kfsim
