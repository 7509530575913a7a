// The C API's register types and masks.
#pragma once

#include "kfsim/reg/mask.h"
#include "kfsim/reg/unaligned.h"

namespace kfsim {

// Notes that the compiler orders the running vector function with no other work.
void synchronise_manually();

template <typename T>
struct CRegister : AscendC::Reg::RegTensor<T> {
  CRegister() { synchronise_manually(); }
};

template <typename R, typename T>
concept VectorOf = std::is_same_v<Element<R>, T>;

// The chip multiplies each stride by a counter of the loops around the call. The build passes
// those loops' variables, outermost first.
template <typename T, typename... Strides>
AscendC::Reg::AddrReg loop_offset(std::initializer_list<int64_t> indexes, Strides... strides) {
  const int64_t steps[] = {int32_t(strides)...};
  const int64_t *index = indexes.end(), *step = steps + sizeof...(strides);
  int64_t elements = 0;
  while (index != indexes.begin() && step != steps) elements += *--index * *--step;
  return {elements * int64_t{sizeof(T)}};
}

}  // namespace kfsim

using vector_bool = AscendC::Reg::MaskReg;
using vector_int8_t = kfsim::CRegister<int8_t>;
using vector_uint8_t = kfsim::CRegister<uint8_t>;
using vector_int16_t = kfsim::CRegister<int16_t>;
using vector_uint16_t = kfsim::CRegister<uint16_t>;
using vector_int32_t = kfsim::CRegister<int32_t>;
using vector_uint32_t = kfsim::CRegister<uint32_t>;
using vector_int64_t = kfsim::CRegister<int64_t>;
using vector_uint64_t = kfsim::CRegister<uint64_t>;
using vector_half = kfsim::CRegister<half>;
using vector_bfloat16_t = kfsim::CRegister<bfloat16_t>;
using vector_float = kfsim::CRegister<float>;
using vector_int4x2_t = kfsim::CRegister<int4x2_t>;
using vector_fp4x2_e2m1_t = kfsim::CRegister<fp4x2_e2m1_t>;
using vector_fp4x2_e1m2_t = kfsim::CRegister<fp4x2_e1m2_t>;
using vector_hifloat8_t = kfsim::CRegister<hifloat8_t>;
using vector_fp8_e4m3fn_t = kfsim::CRegister<fp8_e4m3fn_t>;
using vector_fp8_e5m2_t = kfsim::CRegister<fp8_e5m2_t>;
using vector_fp8_e8m0_t = kfsim::CRegister<fp8_e8m0_t>;
using vector_load_unalign = kfsim::UnalignedRegister;
using vector_store_unalign = kfsim::UnalignedRegister;
using addr_reg = AscendC::Reg::AddrReg;
using iter_reg = addr_reg;

// clang-format off
enum asc_mask_pattern {
  PAT_ALL, PAT_VL1, PAT_VL2, PAT_VL3, PAT_VL4, PAT_VL8, PAT_VL16, PAT_VL32, PAT_VL64, PAT_VL128,
  PAT_M3, PAT_M4, PAT_H, PAT_Q, PAT_ALLF = 15,
};
// clang-format on

#define KFSIM_FOR_WIDTH(suffix, T)                                                               \
  inline vector_bool asc_create_mask_##suffix(asc_mask_pattern pattern, kfsim::Site site = {}) { \
    return kfsim::create_mask(AscendC::Reg::MaskPattern(pattern), sizeof(T), site);              \
  }                                                                                              \
  inline vector_bool asc_update_mask_##suffix(uint32_t& remaining, kfsim::Site site = {}) {      \
    return kfsim::update_mask(remaining, sizeof(T), site);                                       \
  }                                                                                              \
  inline void asc_intlv_##suffix(vector_bool& dst0, vector_bool& dst1, const vector_bool& a,     \
                                 const vector_bool& b, kfsim::Site site = {}) {                  \
    kfsim::mask_interleave(false, sizeof(T), dst0, dst1, a, b, site);                            \
  }                                                                                              \
  inline void asc_deintlv_##suffix(vector_bool& dst0, vector_bool& dst1, const vector_bool& a,   \
                                   const vector_bool& b, kfsim::Site site = {}) {                \
    kfsim::mask_interleave(true, sizeof(T), dst0, dst1, a, b, site);                             \
  }                                                                                              \
  addr_reg asc_update_addr_reg_##suffix(std::initializer_list<int64_t> loops, auto... strides) { \
    return kfsim::loop_offset<T>(loops, strides...);                                             \
  }                                                                                              \
  addr_reg asc_create_iter_reg_##suffix(std::initializer_list<int64_t> loops, auto... strides) { \
    return kfsim::loop_offset<T>(loops, strides...);                                             \
  }
KFSIM_FOR_WIDTH(b8, uint8_t)
KFSIM_FOR_WIDTH(b16, uint16_t)
KFSIM_FOR_WIDTH(b32, uint32_t)
#undef KFSIM_FOR_WIDTH

inline vector_bool asc_get_mask_spr_b16(kfsim::Site site = {}) { return kfsim::move_mask(2, site); }
inline vector_bool asc_get_mask_spr_b32(kfsim::Site site = {}) { return kfsim::move_mask(4, site); }
