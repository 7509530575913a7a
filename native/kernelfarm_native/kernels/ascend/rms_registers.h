// RmsNormQuant as vector functions, in which intermediate values never leave the registers.
#pragma once

#include "rms_norm_quant.h"

namespace rms {

constexpr Reg::CastTrait kWiden = {Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN,
                                   Reg::MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr Reg::CastTrait kToOdd = {Reg::RegLayout::ZERO, Reg::SatMode::SAT,
                                   Reg::MaskMergeMode::ZEROING, RoundMode::CAST_ODD};
constexpr Reg::CastTrait kToNearest = {Reg::RegLayout::ZERO, Reg::SatMode::SAT,
                                       Reg::MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

template <typename T>
__aicore__ inline __ubuf__ T* Address(const LocalTensor<T>& tensor) {
  return (__ubuf__ T*)tensor.GetPhyAddr();
}

// Loads 64 halves as floats. Lanes outside the mask become 0.
__simd_callee__ inline void LoadWide(Reg::RegTensor<float>& wide, __ubuf__ half* from,
                                     Reg::MaskReg& mask) {
  Reg::RegTensor<half> narrow;
  Reg::LoadAlign<half, Reg::LoadDist::DIST_UNPACK_B16>(narrow, from);
  Reg::Cast<float, half, kWiden>(wide, narrow, mask);
}

// Stores 64 floats as int8. No cast does that at once; rounding to odd on the way makes the two
// round as one would.
__simd_callee__ inline void StoreInt8(__ubuf__ int8_t* to, Reg::RegTensor<float>& wide,
                                      Reg::MaskReg& mask) {
  Reg::RegTensor<half> narrow;
  Reg::RegTensor<int8_t> bytes;
  Reg::Cast<half, float, kToOdd>(narrow, wide, mask);
  Reg::Cast<int8_t, half, kToNearest>(bytes, narrow, mask);
  Reg::StoreAlign<int8_t, Reg::StoreDist::DIST_PACK4_B32>(to, bytes, mask);
}

// roots[row] = sqrt(mean(x[row]^2) + epsilon)
__simd_vf__ inline void RootMeanSquares(__ubuf__ float* roots, __ubuf__ half* x, uint16_t rows,
                                        uint32_t columns, uint32_t pitch, float inverse_columns,
                                        float epsilon) {
  const uint16_t steps = (columns + kLanes - 1) / kLanes;
  Reg::MaskReg all = Reg::CreateMask<float>();
  Reg::RegTensor<float> value, sum;
  for (uint16_t row = 0; row < rows; ++row) {
    uint32_t left = columns;
    Reg::Duplicate(sum, 0.0f);
    for (uint16_t i = 0; i < steps; ++i) {
      Reg::MaskReg mask = Reg::UpdateMask<float>(left);
      LoadWide(value, x + row * pitch + i * kLanes, mask);
      Reg::Mul(value, value, value, mask);
      Reg::Add(sum, sum, value, all);  // under `mask` it would zero the sums of the other lanes
    }
    Reg::Reduce<Reg::ReduceType::SUM>(sum, sum, all);
    Reg::Muls(sum, sum, inverse_columns, all);
    Reg::Adds(sum, sum, epsilon, all);
    Reg::Sqrt(sum, sum, all);
    Reg::StoreAlign<float, Reg::StoreDist::DIST_FIRST_ELEMENT_B32>(roots + row, sum, all);
  }
}

// y[row] = int8(x[row] / roots[row] * gamma * scale + offset), or times roots[row] if kInverse
template <bool kInverse>
__simd_vf__ inline void Quantize(__ubuf__ int8_t* y, __ubuf__ half* x, __ubuf__ float* gamma,
                                 __ubuf__ float* roots, uint16_t rows, uint32_t columns,
                                 uint32_t pitch, float scale, float offset) {
  const uint16_t steps = (columns + kLanes - 1) / kLanes;
  Reg::RegTensor<float> root, value, weight;
  for (uint16_t row = 0; row < rows; ++row) {
    uint32_t left = columns;
    Reg::LoadAlign<float, Reg::LoadDist::DIST_BRC_B32>(root, roots + row);
    for (uint16_t i = 0; i < steps; ++i) {
      Reg::MaskReg mask = Reg::UpdateMask<float>(left);
      LoadWide(value, x + row * pitch + i * kLanes, mask);
      Reg::LoadAlign(weight, gamma + i * kLanes);
      if constexpr (kInverse) {
        Reg::Mul(value, value, root, mask);
      } else {
        Reg::Div(value, value, root, mask);
      }
      Reg::Mul(value, value, weight, mask);
      Reg::Muls(value, value, scale, mask);
      Reg::Adds(value, value, offset, mask);
      StoreInt8(y + row * pitch + i * kLanes, value, mask);
    }
  }
}

// The whole of a block's work, with `buffers` tiles of x and of y.
__aicore__ inline void RunInRegisters(__gm__ half* x, __gm__ half* gamma, __gm__ int8_t* y,
                                      const RmsTiling& tiling, uint8_t buffers) {
  TPipe pipe;
  Rows rows(pipe, x, gamma, y, tiling, buffers, buffers);
  TBuf<TPosition::VECCALC> roots_buffer;
  pipe.InitBuffer(roots_buffer, RoundUp(tiling.rows_per_tile * sizeof(float), kBlockBytes));
  __ubuf__ float* roots = Address(roots_buffer.Get<float>());
  __ubuf__ float* weights = Address(rows.LoadGamma());

  for (uint32_t row = 0; row < rows.count(); row += tiling.rows_per_tile) {
    rows.CopyIn(row);
    Rows::Tile tile = rows.BeginTile();
    RootMeanSquares(roots, Address(tile.x), rows.TileRows(row), tiling.columns, tiling.pitch,
                    tiling.inverse_columns, tiling.epsilon);
    Quantize<false>(Address(tile.y), Address(tile.x), weights, roots, rows.TileRows(row),
                    tiling.columns, tiling.pitch, tiling.scale, tiling.offset);
    rows.CopyOut(tile, row);
  }
}

}  // namespace rms
