// The instruction stream of a vector function, as the timing model reads it from a launch's trace.
//
// Scalars and data never enter a stream, so calls on the same buffers share one. The tables are
// `instructions`, `streams` (whose row a vector event names) and `stream_names` (a NUL-terminated
// name per stream). Opcodes and types are part of that format: only append to them.
#pragma once

#include <cstdint>

namespace kfsim {

enum class Op : uint8_t {
  Load,
  LoadBroadcast,
  LoadUnpack,
  LoadDownsample,
  Load2,
  LoadBlocks,
  LoadUnalignedPre,
  LoadUnaligned,
  LoadMask,
  Gather,
  GatherBlocks,
  Store,
  StorePack,
  StoreFirst,
  Store2,
  StoreBlocks,
  StoreUnaligned,
  StoreUnalignedPost,
  StoreMask,
  Scatter,
  Barrier,
  MaskSet,
  MaskUpdate,
  MaskLogic,
  MaskShuffle,
  MaskFromRegister,
  Move,
  Duplicate,
  Arange,
  Abs,
  Neg,
  Relu,
  LeakyRelu,
  Exp,
  Ln,
  Sqrt,
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  Adds,
  Muls,
  Maxs,
  Mins,
  AddCarry,
  MulWide,
  Logic,
  Shift,
  AbsSub,
  ExpSub,
  MulAdd,
  MulsCast,
  Compare,
  Select,
  Cast,
  Truncate,
  ReduceSum,
  ReduceMax,
  BlockSum,
  BlockMax,
  PairSum,
  Squeeze,
  Unsqueeze,
  Permute,
  Interleave,
  Pack,
  Histogram,
  Sort,
  Transpose,
};

constexpr bool is_load(Op op) { return op < Op::Store; }
constexpr bool is_store(Op op) { return op >= Op::Store && op < Op::Barrier; }

// Element types, as far as they differ in speed.
enum class Type : uint8_t { none, s8, u8, s16, u16, s32, u32, s64, u64, f16, bf16, f32, f8, b4 };

enum InstructionFlags : uint16_t {
  kLaneWise = 1,       // a lane of the result needs only the same lane of the sources
  kKeepsThird = 2,     // inactive lanes come from the third source
  kDataAddressed = 4,  // data decides which bytes it touches
};

struct Instruction {
  Op op;
  Type type;       // of the result
  Type from_type;  // of the sources
  uint8_t mode;    // for a barrier, 8 * source + destination MemType
  uint32_t site;
  uint32_t sources[4];    // which instructions made three operands and the mask; from 1, 0 for none
  uint32_t address;       // in UB
  int32_t stride_bytes;   // between the blocks of LoadBlocks and StoreBlocks
  uint16_t size_bytes;    // touched in UB; 0 if the address depends on data
  uint16_t active_bytes;  // lanes from here on are masked off
  uint16_t reg;           // tells apart the register variables that are loaded and stored
  uint16_t flags;
};
static_assert(sizeof(Instruction) == 40);

enum class StreamKind : uint32_t { kVectorFunction, kElementwiseCall, kOtherCall };

// A memory-based call is `prologue` instructions, `trips` times `body` more, and an epilogue.
struct StreamHeader {
  uint32_t first;
  uint32_t count;
  uint32_t prologue;
  uint32_t body;
  uint32_t trips;
  uint32_t elements;
  uint32_t site;
  StreamKind kind;
};

}  // namespace kfsim
