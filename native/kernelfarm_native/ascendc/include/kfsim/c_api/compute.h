// The C API's register computation.
#pragma once

#include "kfsim/c_api/types.h"
#include "kfsim/reg/arithmetic.h"
#include "kfsim/reg/cast.h"
#include "kfsim/reg/rearrange.h"
#include "kfsim/reg/reduce.h"

// Each is a call of the C++ register API with the same arguments: a result, then this many more.
#define KFSIM_CALL(name, parameters, ...)                                                      \
  template <typename D>                                                                        \
  void name parameters {                                                                       \
    static_assert(std::is_class_v<D>, #name                                                    \
                  " takes registers on the 950: only older chips have its form for pointers"); \
    using namespace AscendC::Reg;                                                              \
    using Any [[maybe_unused]] = DefaultType;                                                  \
    __VA_ARGS__;                                                                               \
  }
#define KFSIM_1(name, ...) \
  KFSIM_CALL(name, (D & dst, const auto& a, kfsim::Site site = {}), __VA_ARGS__(dst, a, site))
#define KFSIM_2(name, ...)                                                         \
  KFSIM_CALL(name, (D & dst, const auto& a, const auto& b, kfsim::Site site = {}), \
             __VA_ARGS__(dst, a, b, site))
#define KFSIM_3(name, ...)                                                                   \
  KFSIM_CALL(name, (D & dst, auto&& a, const auto& b, const auto& c, kfsim::Site site = {}), \
             __VA_ARGS__(dst, a, b, c, site))
#define KFSIM_4(name, ...)                                                                    \
  KFSIM_CALL(                                                                                 \
      name,                                                                                   \
      (D & dst, auto& a, const auto& b, const auto& c, const auto& d, kfsim::Site site = {}), \
      __VA_ARGS__(dst, a, b, c, d, site))
#define KFSIM_5(name, ...)                                                                  \
  KFSIM_CALL(name,                                                                          \
             (D & dst, auto& a, const auto& b, const auto& c, const auto& d, const auto& e, \
              kfsim::Site site = {}),                                                       \
             __VA_ARGS__(dst, a, b, c, d, e, site))
#define KFSIM_COMPARISON(name, mode)         \
  KFSIM_3(name, Compare<Any, CMPMODE::mode>) \
  KFSIM_3(name##_scalar, Compares<Any, CMPMODE::mode>)
// Masks and vectors are packed by functions with different parameters.
#define KFSIM_PACK(name, Call, part)                                                          \
  KFSIM_CALL(name, (D & dst, const auto& a, kfsim::Site site = {}),                           \
             if constexpr (kfsim::Vector<D>) Call<Any, Any, HighLowPart::part>(dst, a, site); \
             else Call<HighLowPart::part>(dst, a, site))

// clang-format off
KFSIM_2(asc_abs, Abs)
KFSIM_2(asc_neg, Neg)
KFSIM_2(asc_relu, Relu)
KFSIM_2(asc_exp, Exp)
KFSIM_2(asc_ln, Ln)
KFSIM_2(asc_sqrt, Sqrt)
KFSIM_2(asc_not, Not)
KFSIM_3(asc_add, Add)
KFSIM_4(asc_add, Add)
KFSIM_5(asc_addc, AddC)
KFSIM_3(asc_sub, Sub)
KFSIM_4(asc_sub, Sub)
KFSIM_5(asc_subc, SubC)
KFSIM_3(asc_mul, Mul)
KFSIM_4(asc_mull, Mull)
KFSIM_3(asc_div, Div)
KFSIM_3(asc_max, Max)
KFSIM_3(asc_min, Min)
KFSIM_3(asc_prelu, Prelu)
KFSIM_3(asc_leakyrelu, LeakyRelu)
KFSIM_3(asc_add_scalar, Adds)
KFSIM_3(asc_mul_scalar, Muls)
KFSIM_3(asc_max_scalar, Maxs)
KFSIM_3(asc_min_scalar, Mins)
KFSIM_3(asc_and, And)
KFSIM_3(asc_or, Or)
KFSIM_3(asc_xor, Xor)
KFSIM_3(asc_shiftleft, ShiftLeft)
KFSIM_3(asc_shiftright, ShiftRight)
KFSIM_3(asc_shiftleft_scalar, ShiftLefts)
KFSIM_3(asc_shiftright_scalar, ShiftRights)
KFSIM_3(asc_abs_sub, AbsSub)
KFSIM_3(asc_axpy, Axpy)
KFSIM_3(asc_madd, MulDstAdd)
KFSIM_3(asc_exp_sub, ExpSub)
KFSIM_3(asc_exp_sub_v2, ExpSub<Any, Any, RegLayout::ONE>)
KFSIM_3(asc_muls, MulsCast<Any, Any, float>)
KFSIM_3(asc_muls_v2, MulsCast<Any, Any, float, RegLayout::ONE>)

KFSIM_COMPARISON(asc_eq, EQ)
KFSIM_COMPARISON(asc_ne, NE)
KFSIM_COMPARISON(asc_lt, LT)
KFSIM_COMPARISON(asc_le, LE)
KFSIM_COMPARISON(asc_gt, GT)
KFSIM_COMPARISON(asc_ge, GE)
KFSIM_3(asc_select, Select)
KFSIM_2(asc_squeeze, Squeeze)
KFSIM_2(asc_squeeze_with_status, Squeeze<Any, GatherMaskMode::STORE_REG>)
KFSIM_2(asc_squeeze_v2, Squeeze<Any, GatherMaskMode::STORE_REG>)
KFSIM_1(asc_unsqueeze, Unsqueeze)

KFSIM_2(asc_rint, Truncate<Any, RoundMode::CAST_RINT>)
KFSIM_2(asc_round, Truncate<Any, RoundMode::CAST_ROUND>)
KFSIM_2(asc_floor, Truncate<Any, RoundMode::CAST_FLOOR>)
KFSIM_2(asc_ceil, Truncate<Any, RoundMode::CAST_CEIL>)
KFSIM_2(asc_trunc, Truncate<Any, RoundMode::CAST_TRUNC>)

KFSIM_2(asc_reduce_sum, Reduce<ReduceType::SUM>)
KFSIM_2(asc_reduce_max, Reduce<ReduceType::MAX>)
KFSIM_2(asc_reduce_min, Reduce<ReduceType::MIN>)
KFSIM_2(asc_reduce_sum_datablock, ReduceDataBlock<ReduceType::SUM>)
KFSIM_2(asc_reduce_max_datablock, ReduceDataBlock<ReduceType::MAX>)
KFSIM_2(asc_reduce_min_datablock, ReduceDataBlock<ReduceType::MIN>)
KFSIM_2(asc_pair_reduce_sum, PairReduceElem)
KFSIM_2(asc_frequency_histogram_bin0, Histograms<Any, Any, HistogramsBinType::BIN0, HistogramsType::FREQUENCY>)
KFSIM_2(asc_frequency_histogram_bin1, Histograms<Any, Any, HistogramsBinType::BIN1, HistogramsType::FREQUENCY>)
KFSIM_2(asc_cumulative_histogram_bin0, Histograms<Any, Any, HistogramsBinType::BIN0, HistogramsType::ACCUMULATE>)
KFSIM_2(asc_cumulative_histogram_bin1, Histograms<Any, Any, HistogramsBinType::BIN1, HistogramsType::ACCUMULATE>)

KFSIM_1(asc_duplicate_scalar, Duplicate)
KFSIM_2(asc_duplicate_scalar, Duplicate)
KFSIM_2(asc_duplicate, Duplicate)
KFSIM_1(asc_arange, Arange)
KFSIM_1(asc_arange_descend, Arange<Any, IndexOrder::DECREASE_ORDER>)
KFSIM_1(asc_copy, Move)
KFSIM_2(asc_copy, Move)
KFSIM_3(asc_intlv, Interleave)
KFSIM_3(asc_deintlv, DeInterleave)
KFSIM_PACK(asc_pack, Pack, LOWEST)
KFSIM_PACK(asc_pack_v2, Pack, HIGHEST)
KFSIM_PACK(asc_unpack_lower, UnPack, LOWEST)
KFSIM_PACK(asc_unpack_upper, UnPack, HIGHEST)
KFSIM_2(asc_gather, Gather)
KFSIM_3(asc_gather, Gather)
KFSIM_3(asc_gather_datablock, GatherB)
// clang-format on

#undef KFSIM_CALL
#undef KFSIM_1
#undef KFSIM_2
#undef KFSIM_3
#undef KFSIM_4
#undef KFSIM_5
#undef KFSIM_COMPARISON
#undef KFSIM_PACK

template <kfsim::Vector V, std::integral Part>
void asc_copy(vector_bool& dst, const V& src, const Part& part, kfsim::Site site = {}) {
  kfsim::mask_from_register(dst, src, uint32_t(part) % (8 * sizeof(kfsim::Element<V>)), site);
}
