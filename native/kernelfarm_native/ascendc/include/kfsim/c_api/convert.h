// The C API's register conversions.
//
// A name is asc_FROM2TO, then the rounding if any is needed, then _sat to saturate, then _v2 to
// _v4 for where the narrow elements lie.
#pragma once

#include "kfsim/c_api/types.h"
#include "kfsim/reg/cast.h"

#define KFSIM_CAST(name, From, To, round, saturate, layout)                                    \
  template <kfsim::VectorOf<To> D, kfsim::VectorOf<From> S>                                    \
  void name(D& dst, const S& src, const vector_bool& mask, kfsim::Site site = {}) {            \
    kfsim::apply(kfsim::kCastOp<kfsim::Element<D>, kfsim::Element<S>>,                         \
                 {{kfsim::RoundMode::round, saturate}, false, layout}, &mask, site, dst, src); \
  }
#define KFSIM_LAYOUTS_1(name, ...) KFSIM_CAST(name, __VA_ARGS__, 0)
#define KFSIM_LAYOUTS_2(name, ...) \
  KFSIM_LAYOUTS_1(name, __VA_ARGS__) KFSIM_CAST(name##_v2, __VA_ARGS__, 1)
#define KFSIM_LAYOUTS_4(name, ...)   \
  KFSIM_LAYOUTS_2(name, __VA_ARGS__) \
  KFSIM_CAST(name##_v3, __VA_ARGS__, 2) KFSIM_CAST(name##_v4, __VA_ARGS__, 3)

// Conversions that cannot overflow, and those that can.
#define KFSIM_FITS(layouts, name, ...) KFSIM_LAYOUTS_##layouts(name, __VA_ARGS__, true)
#define KFSIM_SATURATES(layouts, name, ...)         \
  KFSIM_LAYOUTS_##layouts(name, __VA_ARGS__, false) \
      KFSIM_LAYOUTS_##layouts(name##_sat, __VA_ARGS__, true)

#define KFSIM_ROUNDED(Range, layouts, name, From, To)                                             \
  Range(layouts, name##_rn, From, To, CAST_RINT) Range(layouts, name##_rna, From, To, CAST_ROUND) \
      Range(layouts, name##_rd, From, To, CAST_FLOOR)                                             \
          Range(layouts, name##_ru, From, To, CAST_CEIL)                                          \
              Range(layouts, name##_rz, From, To, CAST_TRUNC)

// clang-format off
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_float2half, float, half)
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_float2bfloat16, float, bfloat16_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_float2int16, float, int16_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 1, asc_float2int32, float, int32_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_float2int64, float, int64_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 4, asc_half2int4x2, half, int4x2_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_half2int8, half, int8_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_half2uint8, half, uint8_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 1, asc_half2int16, half, int16_t)
KFSIM_ROUNDED(KFSIM_SATURATES, 1, asc_bfloat162half, bfloat16_t, half)
KFSIM_ROUNDED(KFSIM_SATURATES, 2, asc_bfloat162int32, bfloat16_t, int32_t)
KFSIM_ROUNDED(KFSIM_FITS, 2, asc_half2int32, half, int32_t)
KFSIM_ROUNDED(KFSIM_FITS, 1, asc_half2bfloat16, half, bfloat16_t)
KFSIM_ROUNDED(KFSIM_FITS, 4, asc_bfloat162e1m2x2, bfloat16_t, fp4x2_e1m2_t)
KFSIM_ROUNDED(KFSIM_FITS, 4, asc_bfloat162e2m1x2, bfloat16_t, fp4x2_e2m1_t)
KFSIM_ROUNDED(KFSIM_FITS, 1, asc_int162half, int16_t, half)
KFSIM_ROUNDED(KFSIM_FITS, 1, asc_int322float, int32_t, float)
KFSIM_ROUNDED(KFSIM_FITS, 2, asc_int642float, int64_t, float)

KFSIM_SATURATES(2, asc_float2half_ro, float, half, CAST_ODD)
KFSIM_SATURATES(4, asc_float2e4m3_rn, float, fp8_e4m3fn_t, CAST_RINT)
KFSIM_SATURATES(4, asc_float2e5m2_rn, float, fp8_e5m2_t, CAST_RINT)
KFSIM_SATURATES(4, asc_float2hif8_rna, float, hifloat8_t, CAST_ROUND)
KFSIM_SATURATES(4, asc_float2hif8_rh, float, hifloat8_t, CAST_HYBRID)
KFSIM_SATURATES(2, asc_half2hif8_rna, half, hifloat8_t, CAST_ROUND)
KFSIM_SATURATES(2, asc_half2hif8_rh, half, hifloat8_t, CAST_HYBRID)
KFSIM_SATURATES(2, asc_int162uint8, int16_t, uint8_t, CAST_NONE)
KFSIM_SATURATES(2, asc_uint162uint8, uint16_t, uint8_t, CAST_NONE)
KFSIM_SATURATES(4, asc_int322uint8, int32_t, uint8_t, CAST_NONE)
KFSIM_SATURATES(2, asc_int322int16, int32_t, int16_t, CAST_NONE)
KFSIM_SATURATES(2, asc_int322uint16, int32_t, uint16_t, CAST_NONE)
KFSIM_SATURATES(4, asc_uint322uint8, uint32_t, uint8_t, CAST_NONE)
KFSIM_SATURATES(2, asc_uint322int16, uint32_t, int16_t, CAST_NONE)
KFSIM_SATURATES(2, asc_uint322uint16, uint32_t, uint16_t, CAST_NONE)
KFSIM_SATURATES(2, asc_int642int32, int64_t, int32_t, CAST_NONE)

KFSIM_FITS(2, asc_half2float, half, float, CAST_NONE)
KFSIM_FITS(2, asc_bfloat162float, bfloat16_t, float, CAST_NONE)
KFSIM_FITS(4, asc_e4m32float, fp8_e4m3fn_t, float, CAST_NONE)
KFSIM_FITS(4, asc_e5m22float, fp8_e5m2_t, float, CAST_NONE)
KFSIM_FITS(4, asc_hif82float, hifloat8_t, float, CAST_NONE)
KFSIM_FITS(2, asc_hif82half, hifloat8_t, half, CAST_NONE)
KFSIM_FITS(4, asc_e1m2x22bfloat16, fp4x2_e1m2_t, bfloat16_t, CAST_NONE)
KFSIM_FITS(4, asc_e2m1x22bfloat16, fp4x2_e2m1_t, bfloat16_t, CAST_NONE)
KFSIM_FITS(4, asc_int4x22bfloat16, int4x2_t, bfloat16_t, CAST_NONE)
KFSIM_FITS(4, asc_int4x22half, int4x2_t, half, CAST_NONE)
KFSIM_FITS(4, asc_int4x22int16, int4x2_t, int16_t, CAST_NONE)
KFSIM_FITS(2, asc_int82half, int8_t, half, CAST_NONE)
KFSIM_FITS(2, asc_int82int16, int8_t, int16_t, CAST_NONE)
KFSIM_FITS(4, asc_int82int32, int8_t, int32_t, CAST_NONE)
KFSIM_FITS(2, asc_uint82half, uint8_t, half, CAST_NONE)
KFSIM_FITS(2, asc_uint82uint16, uint8_t, uint16_t, CAST_NONE)
KFSIM_FITS(4, asc_uint82uint32, uint8_t, uint32_t, CAST_NONE)
KFSIM_FITS(2, asc_int162float, int16_t, float, CAST_NONE)
KFSIM_FITS(2, asc_int162int32, int16_t, int32_t, CAST_NONE)
KFSIM_FITS(2, asc_int162uint32, int16_t, uint32_t, CAST_NONE)
KFSIM_FITS(2, asc_uint162uint32, uint16_t, uint32_t, CAST_NONE)
KFSIM_FITS(2, asc_int322int64, int32_t, int64_t, CAST_NONE)
// clang-format on

#undef KFSIM_CAST
#undef KFSIM_LAYOUTS_1
#undef KFSIM_LAYOUTS_2
#undef KFSIM_LAYOUTS_4
#undef KFSIM_FITS
#undef KFSIM_SATURATES
#undef KFSIM_ROUNDED
