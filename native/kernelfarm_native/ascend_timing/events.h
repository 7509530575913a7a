// A launch's events and their traffic, laid out as the agent's NumPy arrays are.
#pragma once

#include <cstdint>

namespace kftiming {

enum Pipe : uint8_t { kScalar, kVec, kMte2, kMte3, kAllPipes };

enum Kind : uint8_t {
  kCopyIn,
  kCopyOut,
  kVector,
  kScalarUb,
  kScalarGm,
  kSet,
  kWait,
  kBarrier,
  kRendezvous,
  kDelay,
  kEnd,
};

enum Flag : uint8_t { kWrite = 4, kAtomic = 8, kAutomatic = 16, kFromQueue = 32, kUncached = 64 };

enum CacheHint : uint8_t { kNormal, kBypass, kEvictFirst, kPersist };

// `EVENT` in ascend/trace.py, which explains the fields.
struct Event {
  Kind kind;
  Pipe pipe;
  uint8_t flags;
  CacheHint cache;
  uint32_t block, site;
  int32_t after;
  uint32_t after_block, id, rows, row_bytes;
  uint64_t gm_address;
  int64_t gm_stride;
  uint32_t ub_address, ub_stride, scalar_calls, first_range;
};
static_assert(sizeof(Event) == 64);

constexpr uint64_t kSectorBytes = 128;

// What one event asks of the memory system, in whole sectors.
struct Traffic {
  float l2_bytes;  // between the core and L2, hit or miss
  float hbm_read_bytes;
  float hbm_write_bytes;  // its own, or dirty data that it evicts
};

}  // namespace kftiming
