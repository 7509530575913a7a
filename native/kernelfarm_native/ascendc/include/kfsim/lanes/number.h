// Element types as values, so that most vector code is compiled once and not per program.
#pragma once

#include "kfsim/lanes/stream.h"
#include "kfsim/numbers/types.h"

namespace kfsim {

constexpr uint32_t kRegisterBytes = 256;

// clang-format off
enum class Number : uint8_t {
  none, s8, u8, s16, u16, s32, u32, s64, u64, f16, bf16, f32,
  e4m3, e5m2, e8m0, hif8, e2m1, e1m2, s4, f64, c32, c64,
};
// clang-format on

template <typename T>
constexpr Number number_of() {
  if constexpr (std::is_same_v<T, float>) return Number::f32;
  if constexpr (std::is_same_v<T, double>) return Number::f64;
  if constexpr (std::is_same_v<T, half>) return Number::f16;
  if constexpr (std::is_same_v<T, bfloat16_t>) return Number::bf16;
  if constexpr (std::is_same_v<T, fp8_e4m3fn_t>) return Number::e4m3;
  if constexpr (std::is_same_v<T, fp8_e5m2_t>) return Number::e5m2;
  if constexpr (std::is_same_v<T, fp8_e8m0_t>) return Number::e8m0;
  if constexpr (std::is_same_v<T, hifloat8_t>) return Number::hif8;
  if constexpr (std::is_same_v<T, fp4x2_e2m1_t>) return Number::e2m1;
  if constexpr (std::is_same_v<T, fp4x2_e1m2_t>) return Number::e1m2;
  if constexpr (std::is_same_v<T, int4x2_t> || std::is_same_v<T, int4b_t>) return Number::s4;
  if constexpr (std::is_same_v<T, complex32>) return Number::c32;
  if constexpr (std::is_same_v<T, complex64>) return Number::c64;
  return Number(2 * std::bit_width(sizeof(T)) - std::is_signed_v<T>);
}
template <typename T>
inline constexpr Number kNumber = number_of<std::remove_cv_t<T>>();

constexpr uint32_t bits_of(Number number) {
  constexpr uint8_t kBits[] = {0,  8, 8, 16, 16, 32, 32, 64, 64, 16, 16,
                               32, 8, 8, 8,  8,  4,  4,  4,  64, 32, 64};
  return kBits[int(number)];
}
// Of the C++ type: 4-bit numbers come in pairs.
constexpr uint32_t bytes_of(Number number) { return (bits_of(number) + 7) / 8; }
constexpr bool is_integer(Number number) { return number <= Number::u64 || number == Number::s4; }

constexpr Type recorded_type(Number number) {
  if (number <= Number::f32) return Type(number);
  if (number <= Number::hif8) return Type::f8;
  if (number <= Number::s4) return Type::b4;
  return number == Number::c32 ? Type::f16 : number == Number::c64 ? Type::f32 : Type::s64;
}

// The first four bytes of an Instruction.
constexpr uint32_t head_of(Op op, Number type, Number from) {
  return uint32_t(op) | uint32_t(recorded_type(type)) << 8 | uint32_t(recorded_type(from)) << 16;
}

// The unsigned integer of a size in bytes.
template <size_t kBytes>
using Word = std::conditional_t<
    kBytes == 1, uint8_t,
    std::conditional_t<kBytes == 2, uint16_t, std::conditional_t<kBytes == 4, uint32_t, uint64_t>>>;

// Converts one register's worth of the wider type, from and to densely packed elements. Between
// equal types it rounds to whole numbers.
void convert(void* out, Number to, const void* in, Number from, RoundMode round, Overflow overflow);

// Between the 16-bit floats and float, rounding to nearest. `lanes` is a multiple of 64.
void widen(float* out, const half* in, uint32_t lanes);
void widen(float* out, const bfloat16_t* in, uint32_t lanes);
void narrow(half* out, const float* in, uint32_t lanes, Overflow overflow);
void narrow(bfloat16_t* out, const float* in, uint32_t lanes, Overflow overflow);

}  // namespace kfsim
