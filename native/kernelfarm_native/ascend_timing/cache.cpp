// L2: which bytes hit, which come from HBM, and which dirty bytes they push out.
//
// This pass knows no times. It takes the cores to advance evenly by bytes, so that its result can
// be kept while the chip's latencies are being fitted.
#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "events.h"

namespace kftiming {
namespace {

constexpr uint64_t kSectorsPerLine = 4;
constexpr uint64_t kLineBytes = kSectorBytes * kSectorsPerLine;
constexpr uint64_t kLinesPerPage = 256;
constexpr uint64_t kScalarLineBytes = 64;
constexpr uint64_t kScalarLines = 512;
constexpr double kTurnBytes = 16384;  // how far a core may run ahead of the others

struct Line {
  Line *older = nullptr, *newer = nullptr;  // null unless resident
  uint8_t valid = 0, dirty = 0;             // a bit for each sector
};

struct Sectors {
  uint64_t moved = 0, read = 0, written = 0;
};

// Fully associative, least recently used, write-back.
class L2 {
 public:
  explicit L2(uint64_t size_bytes) : capacity_(std::max<uint64_t>(size_bytes / kLineBytes, 1)) {
    ring_.older = ring_.newer = &ring_;
  }

  void access(uint64_t address, uint64_t size_bytes, bool write, CacheHint hint, Sectors& count) {
    each_line(address, size_bytes, [&](Line& line, uint8_t sectors) {
      count.moved += std::popcount(sectors);
      if (!write) count.read += std::popcount<uint8_t>(sectors & ~line.valid);
      if (hint == kBypass) {
        if (write) {
          count.written += std::popcount(sectors);
          line.valid &= ~sectors;
          line.dirty &= ~sectors;
        }
        return;
      }
      if (line.newer) {
        unlink(line);
      } else if (resident_ == capacity_) {
        Line& victim = *ring_.newer;
        count.written += std::popcount(victim.dirty);
        drop(victim);
      }
      link(line, hint == kEvictFirst ? ring_ : *ring_.older);
      line.valid |= sectors;
      if (write) line.dirty |= sectors;
    });
  }

  void forget(uint64_t address, uint64_t size_bytes) {
    if (resident_ == 0) return;
    each_line(address, size_bytes, [&](Line& line, uint8_t) {
      if (line.newer) drop(line);
    });
  }

 private:
  using Page = std::array<Line, kLinesPerPage>;

  template <class Visit>
  void each_line(uint64_t address, uint64_t size_bytes, Visit visit) {
    if (size_bytes == 0) return;
    const uint64_t end = (address + size_bytes - 1) / kSectorBytes + 1;
    for (uint64_t sector = address / kSectorBytes; sector < end;) {
      const uint64_t first = sector % kSectorsPerLine;
      const uint64_t count = std::min(kSectorsPerLine - first, end - sector);
      visit(line_at(sector / kSectorsPerLine), ((1 << count) - 1) << first);
      sector += count;
    }
  }

  Line& line_at(uint64_t number) {
    if (!page_ || page_number_ != number / kLinesPerPage) {
      page_number_ = number / kLinesPerPage;
      auto& page = pages_[page_number_];
      if (!page) page = std::make_unique<Page>();
      page_ = page.get();
    }
    return (*page_)[number % kLinesPerPage];
  }

  void link(Line& line, Line& older) {
    line.older = &older;
    line.newer = older.newer;
    older.newer = line.newer->older = &line;
    ++resident_;
  }

  void unlink(Line& line) {
    line.older->newer = line.newer;
    line.newer->older = line.older;
    --resident_;
  }

  void drop(Line& line) {
    unlink(line);
    line = {};
  }

  const uint64_t capacity_;
  uint64_t resident_ = 0;
  Line ring_;  // `ring_.newer` is the oldest line, `ring_.older` the newest
  std::unordered_map<uint64_t, std::unique_ptr<Page>> pages_;
  Page* page_ = nullptr;
  uint64_t page_number_ = 0;
};

// One core's place in the launch.
struct Cursor {
  uint32_t block;
  int64_t event;
  uint32_t phase = 0;  // rendezvous passed: nothing after one comes before anything ahead of it
  double moved_bytes = 0;
  std::vector<uint64_t> scalar_tags = std::vector<uint64_t>(kScalarLines);  // line number + 1
};

Traffic traffic_of(const Event& event, L2& l2, Cursor& core) {
  Sectors count;
  const bool write = event.kind == kCopyOut || (event.kind == kScalarGm && event.flags & kWrite);
  for (uint64_t row = 0; row < event.rows; ++row) {
    const uint64_t address = event.gm_address + row * event.gm_stride;
    if (event.kind == kScalarGm && !(event.flags & (kUncached | kAtomic))) {
      const uint64_t line = address / kScalarLineBytes;
      if (std::exchange(core.scalar_tags[line % kScalarLines], line + 1) == line + 1) continue;
    }
    if (write && event.flags & kAtomic) {
      l2.access(address, event.row_bytes, false, event.cache, count);
    }
    l2.access(address, event.row_bytes, write, event.cache, count);
  }
  return {float(count.moved * kSectorBytes), float(count.read * kSectorBytes),
          float(count.written * kSectorBytes)};
}

}  // namespace

extern "C" {

void* kf_l2_create(uint64_t size_bytes) { return new L2(size_bytes); }

void kf_l2_destroy(void* l2) { delete static_cast<L2*>(l2); }

void kf_l2_forget(void* l2, uint64_t address, uint64_t size_bytes) {
  static_cast<L2*>(l2)->forget(address, size_bytes);
}

// Block b runs on core b % cores, and has the events from starts[b] to starts[b + 1].
void kf_l2_run(void* l2, const Event* events, const int64_t* starts, uint64_t blocks,
               uint64_t cores, Traffic* traffic) {
  std::vector<Cursor> cursors;
  using Turn = std::tuple<uint32_t, double, uint32_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (uint32_t core = 0; core < std::min(cores, blocks); ++core) {
    cursors.push_back({core, starts[core]});
    turns.emplace(0, 0, core);
  }
  while (!turns.empty()) {
    const auto [phase, moved_bytes, number] = turns.top();
    turns.pop();
    Cursor& core = cursors[number];
    while (core.block < blocks && core.phase == phase &&
           core.moved_bytes < moved_bytes + kTurnBytes) {
      const Event& event = events[core.event];
      if (event.kind == kCopyIn || event.kind == kCopyOut || event.kind == kScalarGm) {
        traffic[core.event] = traffic_of(event, *static_cast<L2*>(l2), core);
        core.moved_bytes += traffic[core.event].l2_bytes;
      } else if (event.kind == kRendezvous) {
        ++core.phase;
        core.moved_bytes = 0;
      }
      if (++core.event == starts[core.block + 1] && (core.block += cores) < blocks) {
        core.event = starts[core.block];
      }
    }
    if (core.block < blocks) turns.emplace(core.phase, core.moved_bytes, number);
  }
}

}  // extern "C"
}  // namespace kftiming
