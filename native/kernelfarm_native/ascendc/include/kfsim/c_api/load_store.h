// The C API's register loads and stores.
#pragma once

#include <concepts>

#include "kfsim/c_api/types.h"

namespace kfsim {

// An offset in units that the call knows, or an address register.
struct Offset {
  int64_t units = 0, bytes = 0;
  Offset() = default;
  template <std::integral N>
  Offset(N units) : units(int32_t(units)) {}
  Offset(addr_reg at) : bytes(at.offset_bytes) {}

  template <typename T>
  T* from(T* base, int64_t unit_bytes = sizeof(T)) const {
    return plus_bytes(base, units * unit_bytes + bytes);
  }
};

// Distributions come in one kind for each element size, starting with `first` for `first_bytes`.
template <typename T, typename Dist>
constexpr Dist for_size(Dist first, size_t first_bytes) {
  return first_bytes ? Dist(int(first) + std::bit_width(sizeof(T) / first_bytes) - 1) : first;
}

}  // namespace kfsim

// Each has a form with an optional offset, and one that moves the pointer on afterwards.
#define KFSIM_LOAD(name, updating, dist, first_bytes)                                             \
  template <kfsim::Vector D, typename T>                                                          \
  void name(D& dst, T* src, kfsim::Offset at = {}, kfsim::Site site = {}) {                       \
    kfsim::load(dst, at.from(src), kfsim::for_size<T>(AscendC::Reg::LoadDist::dist, first_bytes), \
                site);                                                                            \
  }                                                                                               \
  template <kfsim::Vector D, typename T>                                                          \
  void updating(D& dst, T*& src, int32_t step, kfsim::Site site = {}) {                           \
    name(dst, std::exchange(src, src + step), {}, site);                                          \
  }
#define KFSIM_STORE(name, updating, dist, first_bytes)                                           \
  template <typename T, kfsim::Vector S>                                                         \
  void name(T* dst, const S& src, const vector_bool& mask, kfsim::Site site = {}) {              \
    kfsim::store(dst, src,                                                                       \
                 kfsim::for_size<kfsim::Element<S>>(AscendC::Reg::StoreDist::dist, first_bytes), \
                 mask, site);                                                                    \
  }                                                                                              \
  template <typename T, kfsim::Vector S>                                                         \
  void name(T* dst, const S& src, kfsim::Offset at, const vector_bool& mask,                     \
            kfsim::Site site = {}) {                                                             \
    name(at.from(dst), src, mask, site);                                                         \
  }                                                                                              \
  template <typename T, kfsim::Vector S>                                                         \
  void updating(T*& dst, const S& src, int32_t step, const vector_bool& mask,                    \
                kfsim::Site site = {}) {                                                         \
    name(std::exchange(dst, dst + step), src, mask, site);                                       \
  }
// The offsets of masks count bytes.
#define KFSIM_LOAD_MASK(name, dist)                                                        \
  template <typename T>                                                                    \
  void name(vector_bool& dst, T* src, kfsim::Offset at = {}, kfsim::Site site = {}) {      \
    kfsim::load_mask(dst, at.from(src, 1), AscendC::Reg::MaskDist::dist, site);            \
  }                                                                                        \
  template <typename T>                                                                    \
  void name##_postupdate(vector_bool& dst, T*& src, int32_t step, kfsim::Site site = {}) { \
    name(dst, std::exchange(src, kfsim::plus_bytes(src, step)), {}, site);                 \
  }
#define KFSIM_STORE_MASK(name, dist)                                                             \
  template <typename T>                                                                          \
  void name(T* dst, const vector_bool& src, kfsim::Offset at = {}, kfsim::Site site = {}) {      \
    kfsim::store_mask(at.from(dst, 1), src, AscendC::Reg::MaskDist::dist, site);                 \
  }                                                                                              \
  template <typename T>                                                                          \
  void name##_postupdate(T*& dst, const vector_bool& src, int32_t step, kfsim::Site site = {}) { \
    name(std::exchange(dst, kfsim::plus_bytes(dst, step)), src, {}, site);                       \
  }

// clang-format off
KFSIM_LOAD(asc_loadalign, asc_loadalign_postupdate, DIST_NORM, 0)
KFSIM_LOAD(asc_loadalign_brc_elem, asc_loadalign_brc_elem_postupdate, DIST_BRC_B8, 1)
KFSIM_LOAD(asc_loadalign_brc, asc_loadalign_brc_postupdate, DIST_BRC_B8, 1)
KFSIM_LOAD(asc_loadalign_brc_datablock, asc_loadalign_brc_datablock_postupdate, DIST_BLK, 0)
KFSIM_LOAD(asc_loadalign_brc_v2, asc_loadalign_brc_postupdate_v2, DIST_BLK, 0)
KFSIM_LOAD(asc_loadalign_brc_elem2datablock, asc_loadalign_brc_elem2datablock_postupdate, DIST_E2B_B16, 2)
KFSIM_LOAD(asc_loadalign_brc_v3, asc_loadalign_brc_postupdate_v3, DIST_E2B_B16, 2)
KFSIM_LOAD(asc_loadalign_upsample, asc_loadalign_upsample_postupdate, DIST_US_B8, 1)
KFSIM_LOAD(asc_loadalign_downsample, asc_loadalign_downsample_postupdate, DIST_DS_B8, 1)
KFSIM_LOAD(asc_loadalign_unpack, asc_loadalign_unpack_postupdate, DIST_UNPACK_B8, 1)
KFSIM_LOAD(asc_loadalign_unpack4, asc_loadalign_unpack4_postupdate, DIST_UNPACK4_B8, 0)
KFSIM_LOAD(asc_loadalign_unpack_v2, asc_loadalign_unpack_postupdate_v2, DIST_UNPACK4_B8, 0)
KFSIM_STORE(asc_storealign, asc_storealign_postupdate, DIST_NORM, 0)
KFSIM_STORE(asc_storealign_pack, asc_storealign_pack_postupdate, DIST_PACK_B16, 2)
KFSIM_STORE(asc_storealign_pack_quarter, asc_storealign_pack_quarter_postupdate, DIST_PACK4_B32, 0)
KFSIM_STORE(asc_storealign_pack_v2, asc_storealign_pack_postupdate_v2, DIST_PACK4_B32, 0)
KFSIM_LOAD_MASK(asc_loadalign, DIST_NORM)
KFSIM_LOAD_MASK(asc_loadalign_upsample, DIST_US)
KFSIM_LOAD_MASK(asc_loadalign_downsample, DIST_DS)
KFSIM_STORE_MASK(asc_storealign, DIST_NORM)
KFSIM_STORE_MASK(asc_storealign_pack, DIST_PACK)
// clang-format on

#undef KFSIM_LOAD
#undef KFSIM_STORE
#undef KFSIM_LOAD_MASK
#undef KFSIM_STORE_MASK

template <kfsim::Vector D, typename T>
void asc_loadalign_deintlv(D& even, D& odd, T* src, kfsim::Offset at = {}, kfsim::Site site = {}) {
  kfsim::load_pair(even, odd, at.from(src),
                   kfsim::for_size<T>(AscendC::Reg::LoadDist::DIST_DINTLV_B8, 1), site);
}
template <kfsim::Vector D, typename T>
void asc_loadalign_deintlv_postupdate(D& even, D& odd, T*& src, int32_t step,
                                      kfsim::Site site = {}) {
  asc_loadalign_deintlv(even, odd, std::exchange(src, src + step), {}, site);
}
template <kfsim::Vector D, typename T>
void asc_loadalign(D& even, D& odd, T* src, kfsim::Offset at = {}, kfsim::Site site = {}) {
  asc_loadalign_deintlv(even, odd, src, at, site);
}
template <kfsim::Vector D, typename T>
void asc_loadalign_postupdate(D& even, D& odd, T*& src, int32_t step, kfsim::Site site = {}) {
  asc_loadalign_deintlv_postupdate(even, odd, src, step, site);
}
template <typename T, kfsim::Vector S>
void asc_storealign_intlv(T* dst, const S& even, const S& odd, kfsim::Offset at = {},
                          kfsim::Site site = {}) {
  kfsim::store_pair(at.from(dst), even, odd,
                    kfsim::for_size<T>(AscendC::Reg::StoreDist::DIST_INTLV_B8, 1), site);
}

template <typename T, kfsim::Vector S>
void asc_storealign_1st(T* dst, const S& src, kfsim::Offset at = {}, kfsim::Site site = {}) {
  kfsim::store_first(at.from(dst), src, sizeof(T), site);
}
template <typename T, kfsim::Vector S>
void asc_storealign_1st_postupdate(T*& dst, const S& src, int32_t step, kfsim::Site site = {}) {
  asc_storealign_1st(std::exchange(dst, dst + step), src, {}, site);
}

// Blocks at a stride. The offset counts blocks too.
template <kfsim::Vector D, typename T>
void asc_loadalign(D& dst, T* src, uint16_t stride, uint16_t offset, const vector_bool& mask,
                   kfsim::Site site = {}) {
  kfsim::load_blocks(dst, kfsim::plus_bytes(src, 32 * offset), stride, mask, site);
}
template <kfsim::Vector D, typename T>
void asc_loadalign_postupdate(D& dst, T*& src, uint16_t stride, uint16_t step,
                              const vector_bool& mask, kfsim::Site site = {}) {
  kfsim::load_blocks(dst, std::exchange(src, kfsim::plus_bytes(src, 32 * step)), stride, mask,
                     site);
}
template <typename T, kfsim::Vector S>
void asc_storealign(T* dst, const S& src, uint16_t stride, uint16_t offset, const vector_bool& mask,
                    kfsim::Site site = {}) {
  kfsim::store_blocks(kfsim::plus_bytes(dst, 32 * offset), src, stride, mask, site);
}
template <typename T, kfsim::Vector S>
void asc_storealign_postupdate(T*& dst, const S& src, uint16_t stride, uint16_t step,
                               const vector_bool& mask, kfsim::Site site = {}) {
  kfsim::store_blocks(std::exchange(dst, kfsim::plus_bytes(dst, 32 * step)), src, stride, mask,
                      site);
}

template <kfsim::Vector D, typename T>
void asc_load(D& dst, T* src, kfsim::Site site = {}) {
  AscendC::Reg::Load(dst, src, site);
}
template <typename T, kfsim::Vector S>
void asc_store(T* dst, const S& src, uint32_t count = kfsim::kRegisterBytes / sizeof(T),
               kfsim::Site site = {}) {
  AscendC::Reg::Store(dst, src, count, site);
}

template <typename T>
void asc_loadunalign_pre(vector_load_unalign& carry, T* src, addr_reg at = {},
                         kfsim::Site site = {}) {
  AscendC::Reg::LoadUnAlignPre(carry, src, at, site);
}
template <kfsim::Vector D, typename T>
void asc_loadunalign(D& dst, vector_load_unalign& carry, T* src, kfsim::Site site = {}) {
  kfsim::load_unaligned(dst, carry, src, site);
}
template <kfsim::Vector D, typename T>
void asc_loadunalign_postupdate(D& dst, vector_load_unalign& carry, T*& src, uint32_t step,
                                kfsim::Site site = {}) {
  AscendC::Reg::LoadUnAlign(dst, carry, src, step, site);
}
template <kfsim::Vector D, typename T>
void asc_loadunalign_postupdate(D& dst, vector_load_unalign& carry, T* src, addr_reg& at,
                                uint32_t step, kfsim::Site site = {}) {
  AscendC::Reg::LoadUnAlign(dst, carry, src, at, step, site);
  at.offset_bytes += step * sizeof(T);
}

template <typename T, kfsim::Vector S>
void asc_storeunalign(T* dst, vector_store_unalign& carry, const S& src, uint32_t count,
                      kfsim::Site site = {}) {
  AscendC::Reg::StoreUnAlign(dst, src, carry, count, site);
}
template <typename Pointer, typename S>
void asc_storeunalign_postupdate(Pointer&& dst, vector_store_unalign& carry, const S& src,
                                 kfsim::Site site = {}) {
  AscendC::Reg::StoreUnAlign(dst, src, carry, site);
}
template <typename Pointer, kfsim::Vector S, typename Count>
void asc_storeunalign_postupdate(Pointer&& dst, vector_store_unalign& carry, const S& src,
                                 Count count, kfsim::Site site = {}) {
  AscendC::Reg::StoreUnAlign(dst, src, carry, count, site);
}
inline void asc_storeunalign_post(const void*, vector_store_unalign& carry, kfsim::Offset = {},
                                  kfsim::Site site = {}) {
  kfsim::flush_unaligned(carry, site);
}
template <typename T>
void asc_storeunalign_post_postupdate(T*& dst, vector_store_unalign& carry, int32_t step,
                                      kfsim::Site site = {}) {
  AscendC::Reg::StoreUnAlignPost(dst, carry, step, site);
}

template <kfsim::Vector D, kfsim::Vector V>
void asc_gather_datablock(D& dst, const void* base, const V& offsets, kfsim::Site site = {}) {
  kfsim::gather_blocks(dst, base, offsets, asc_create_mask_b8(PAT_ALL, site), site);
}
template <kfsim::Vector S, kfsim::Vector V>
void asc_scatter(void* base, const S& src, const V& index, const vector_bool& mask,
                 kfsim::Site site = {}) {
  kfsim::scatter(base, src, index, mask, site);
}
template <kfsim::Vector S, kfsim::Vector V>
void asc_scatter(const S& src, void* base, const V& index, const vector_bool& mask,
                 kfsim::Site site = {}) {
  kfsim::scatter(base, src, index, mask, site);
}

// In octal, the digits are the MemType before the barrier and the one after it.
// clang-format off
enum MEM_TYPE {
  VV_ALL = 044, VST_VLD = 001, VLD_VST = 010, VST_VST = 000,
  VS_ALL = 045, VST_LD = 003, VLD_ST = 012, VST_ST = 002,
  SV_ALL = 054, ST_VLD = 021, LD_VST = 030, ST_VST = 020,
  SS_ALL = 055, ST_LD = 023, LD_ST = 032, ST_ST = 022,
};
// clang-format on
inline void asc_mem_bar(MEM_TYPE type, kfsim::Site site = {}) {
  kfsim::memory_barrier(AscendC::Reg::MemType(type / 8), AscendC::Reg::MemType(type % 8), site);
}
