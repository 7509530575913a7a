// y = f(x + bias) by rows of floats, at any stage of tuning: the arguments choose which.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kColumns = 1024, kLanes = 64;

struct Stage {
  uint32_t rows, keep_bias, in_registers, buffers, rows_per_tile;
};

template <class Formula>
__aicore__ inline void Ladder(__gm__ float* x, __gm__ float* bias, __gm__ float* y, Stage stage) {
  const uint32_t rows = stage.rows / GetBlockNum(), tile = stage.rows_per_tile * kColumns;
  GlobalTensor<float> x_gm, bias_gm, y_gm;
  x_gm.SetGlobalBuffer(x + GetBlockIdx() * rows * kColumns);
  y_gm.SetGlobalBuffer(y + GetBlockIdx() * rows * kColumns);
  bias_gm.SetGlobalBuffer(bias);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> x_queue, bias_queue;
  TQue<TPosition::VECOUT, 1> y_queue;
  TBuf<TPosition::VECCALC> work;
  pipe.InitBuffer(x_queue, stage.buffers, tile * sizeof(float));
  pipe.InitBuffer(y_queue, stage.buffers, tile * sizeof(float));
  pipe.InitBuffer(bias_queue, 1, kColumns * sizeof(float));
  pipe.InitBuffer(work, 2 * kColumns * sizeof(float));

  LocalTensor<float> b;
  for (uint32_t at = 0; at < rows * kColumns; at += tile) {
    if (at == 0 || !stage.keep_bias) {
      if (at) bias_queue.FreeTensor(b);
      b = bias_queue.AllocTensor<float>();
      DataCopy(b, bias_gm, kColumns);  // the bias
      bias_queue.EnQue(b);
      b = bias_queue.DeQue<float>();
    }
    LocalTensor<float> in = x_queue.AllocTensor<float>();
    DataCopy(in, x_gm[at], tile);  // a tile
    x_queue.EnQue(in);
    in = x_queue.DeQue<float>();
    LocalTensor<float> out = y_queue.AllocTensor<float>();
    if (stage.in_registers) {
      Formula::InRegisters((__ubuf__ float*)out.GetPhyAddr(), (__ubuf__ float*)in.GetPhyAddr(),
                           (__ubuf__ float*)b.GetPhyAddr(), stage.rows_per_tile);
    } else {
      Formula::ByCalls(out, in, b, work.Get<float>());
    }
    x_queue.FreeTensor(in);
    y_queue.EnQue(out);
    out = y_queue.DeQue<float>();
    DataCopy(y_gm[at], out, tile);
    y_queue.FreeTensor(out);
  }
  bias_queue.FreeTensor(b);
}
