// What every step of RmsNormQuant shares: its arguments, and moving rows in and out of UB.
//
//   y = clamp(round(x / sqrt(mean(x^2) + epsilon) * gamma * scale + offset), -128, 127), by rows
//
// Each kernel takes
//   x       in   rows x columns, half
//   gamma   in   columns, half
//   y       out  rows x columns, int8
//   tiling  in   the shape, how it is split, and the scalars
#pragma once

#include "kernel_operator.h"

struct RmsTiling {
  uint32_t rows;
  uint32_t columns;
  uint32_t pitch;           // elements between rows in UB: a multiple of 32, so all are aligned
  uint32_t rows_per_block;  // the last block takes what is left
  uint32_t rows_per_tile;   // that share one transfer and one vector call
  uint32_t buffers;         // for tiles of x, where the kernel leaves that open
  float inverse_columns;
  float epsilon;
  float scale;
  float offset;
};

namespace rms {

using namespace AscendC;

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kLanes = 64;  // floats in a register

__aicore__ inline uint32_t RoundUp(uint32_t value, uint32_t step) {
  return (value + step - 1) / step * step;
}

// This block's rows, and the queues that carry them. A queue orders the pipes: DeQue waits for the
// pipe that filled a buffer, and AllocTensor for the pipe that last read it.
class Rows {
 public:
  __aicore__ inline Rows(TPipe& pipe, __gm__ half* x, __gm__ half* gamma, __gm__ int8_t* y,
                         const RmsTiling& tiling, uint8_t x_buffers, uint8_t y_buffers)
      : columns_(tiling.columns), pitch_(tiling.pitch), rows_per_tile_(tiling.rows_per_tile) {
    const uint64_t first = uint64_t(GetBlockIdx()) * tiling.rows_per_block;
    const uint64_t left = tiling.rows - first;
    count_ = left < tiling.rows_per_block ? left : tiling.rows_per_block;
    x_.SetGlobalBuffer(x + first * columns_);
    y_.SetGlobalBuffer(y + first * columns_);
    gamma_.SetGlobalBuffer(gamma);
    pipe.InitBuffer(x_queue_, x_buffers, rows_per_tile_ * pitch_ * sizeof(half));
    pipe.InitBuffer(y_queue_, y_buffers, rows_per_tile_ * pitch_ * sizeof(int8_t));
    pipe.InitBuffer(gamma_queue_, 1, pitch_ * sizeof(half));
    pipe.InitBuffer(gamma_buffer_, pitch_ * sizeof(float));
  }

  __aicore__ inline uint32_t count() const { return count_; }

  // The rows of the tile that starts at `row`.
  __aicore__ inline uint16_t TileRows(uint32_t row) const {
    return count_ - row < rows_per_tile_ ? count_ - row : rows_per_tile_;
  }

  __aicore__ inline void CopyInGamma() {
    LocalTensor<half> narrow = gamma_queue_.AllocTensor<half>();
    const DataCopyExtParams copy{1, uint32_t(columns_ * sizeof(half)), 0, 0, 0};
    DataCopyPad(narrow, gamma_, copy, DataCopyPadExtParams<half>{false, 0, 0, 0});
    gamma_queue_.EnQue(narrow);
  }

  // Waits for that copy, and makes floats of it.
  __aicore__ inline LocalTensor<float> WidenGamma() {
    narrow_gamma_ = gamma_queue_.DeQue<half>();
    LocalTensor<float> wide = gamma_buffer_.Get<float>();
    Cast(wide, narrow_gamma_, RoundMode::CAST_NONE, columns_);
    return wide;
  }

  __aicore__ inline void FreeGamma() { gamma_queue_.FreeTensor(narrow_gamma_); }

  // All three, for a kernel that needs gamma once.
  __aicore__ inline LocalTensor<float> LoadGamma() {
    CopyInGamma();
    LocalTensor<float> wide = WidenGamma();
    FreeGamma();
    return wide;
  }

  // Starts the copy of a tile of x. Unlike DataCopy, DataCopyPad takes rows of any length.
  __aicore__ inline void CopyIn(uint32_t row) {
    LocalTensor<half> x = x_queue_.AllocTensor<half>();
    const uint32_t row_bytes = columns_ * sizeof(half);
    const uint32_t gap_blocks = (pitch_ * sizeof(half) - row_bytes) / kBlockBytes;
    const DataCopyExtParams copy{TileRows(row), row_bytes, 0, gap_blocks, 0};
    DataCopyPad(x, x_[uint64_t(row) * columns_], copy, DataCopyPadExtParams<half>{false, 0, 0, 0});
    x_queue_.EnQue(x);
  }

  struct Tile {
    LocalTensor<half> x;
    LocalTensor<int8_t> y;
  };

  // Vector calls after this wait until x has arrived and y is free.
  __aicore__ inline Tile BeginTile() {
    return {x_queue_.DeQue<half>(), y_queue_.AllocTensor<int8_t>()};
  }

  // Gives x's buffer back, and copies y out once the vector calls so far have ended.
  __aicore__ inline void CopyOut(Tile& tile, uint32_t row) {
    x_queue_.FreeTensor(tile.x);
    y_queue_.EnQue(tile.y);
    LocalTensor<int8_t> y = y_queue_.DeQue<int8_t>();
    DataCopyPad(y_[uint64_t(row) * columns_], y,
                DataCopyExtParams{TileRows(row), columns_, 0, 0, 0});
    y_queue_.FreeTensor(y);
  }

 private:
  uint32_t columns_, pitch_, rows_per_tile_, count_;
  GlobalTensor<half> x_, gamma_;
  GlobalTensor<int8_t> y_;
  LocalTensor<half> narrow_gamma_;
  TQue<TPosition::VECIN, 1> x_queue_, gamma_queue_;
  TQue<TPosition::VECOUT, 1> y_queue_;
  TBuf<TPosition::VECCALC> gamma_buffer_;
};

}  // namespace rms
