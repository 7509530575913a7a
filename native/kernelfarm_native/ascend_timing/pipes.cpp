// When each event starts and ends: four in-order pipes a core, and the memory that cores share.
//
// A core runs ahead freely until a pipe reaches a transfer. Transfers wait in one heap and are
// served in order of time, since only they touch what the cores share.
#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "events.h"

namespace kftiming {

// Filled from the chip's constants of the same names, in this order (timing/engine.py).
struct PipeConstants {
  double cores, clock_ghz, code_fetch_ns, core_start_ns, pipe_queue_entries;
  double scalar_issue_cycles, scalar_call_cycles, scalar_access_cycles, flag_cycles;
  double dma_setup_ns, dma_window_bytes, core_read_gb_per_s, core_write_gb_per_s;
  double l2_gb_per_s, l2_latency_ns;
  double hbm_gb_per_s, hbm_latency_ns, hbm_write_cost, hbm_queueing_ns, hbm_write_queueing_ns,
      hbm_load_window_ns, hbm_load_limit;
};

struct Times {
  double issue_ns;  // when the scalar unit took it up
  double start_ns;  // on its own pipe; negative until known
  double end_ns;    // likewise
  float scalar_ns;  // for which the scalar unit was busy with it
  float busy_ns;    // that it adds to its pipe's busy time: transfers overlap one another
};

namespace {

// Two first-come, first-served queues. Whoever is served first computes first, so cores that start
// together drift out of step, as real ones do.
class Memory {
 public:
  struct Service {
    double accepted_ns, latency_ns;
  };

  explicit Memory(const PipeConstants& chip) : chip_(chip) {}

  Service serve(double now_ns, bool reads, const Traffic& traffic, double share) {
    l2_free_ns_ = std::max(l2_free_ns_, now_ns) + share * traffic.l2_bytes / chip_.l2_gb_per_s;
    const double read_ns = share * traffic.hbm_read_bytes / chip_.hbm_gb_per_s;
    const double write_ns =
        share * traffic.hbm_write_bytes * chip_.hbm_write_cost / chip_.hbm_gb_per_s;
    const double hbm_ns = read_ns + write_ns;
    // Reads return by one path, so hits and misses take turns. A write that fits L2 passes both.
    const double hit_ns =
        reads ? share * (traffic.l2_bytes - traffic.hbm_read_bytes) / chip_.l2_gb_per_s : 0;
    if (hbm_ns + hit_ns == 0) return {l2_free_ns_, chip_.l2_latency_ns};
    hbm_free_ns_ = std::max(hbm_free_ns_, now_ns) + hbm_ns + hit_ns;
    if (hbm_ns == 0) return {std::max(l2_free_ns_, hbm_free_ns_), chip_.l2_latency_ns};

    const double queueing_ns = queueing(now_ns);
    read_load_ += read_ns / chip_.hbm_load_window_ns;
    write_load_ += write_ns / chip_.hbm_load_window_ns;
    const double idle_ns = traffic.hbm_read_bytes > 0 ? chip_.hbm_latency_ns : chip_.l2_latency_ns;
    return {std::max(l2_free_ns_, hbm_free_ns_), idle_ns + queueing_ns};
  }

 private:
  // One queue stands for many channels, on which requests collide long before all are busy. Writes
  // delay others most, since a channel has to turn round for them.
  double queueing(double now_ns) {
    const double decay = std::exp(std::min(load_at_ns_ - now_ns, 0.0) / chip_.hbm_load_window_ns);
    load_at_ns_ = now_ns;
    read_load_ *= decay;
    write_load_ *= decay;
    const double load = read_load_ + write_load_;
    if (load == 0) return 0;
    const double half_load_ns =
        (read_load_ * chip_.hbm_queueing_ns + write_load_ * chip_.hbm_write_queueing_ns) / load;
    const double limited = std::min(load, chip_.hbm_load_limit);
    return half_load_ns * limited / (1 - limited);
  }

  const PipeConstants& chip_;
  double l2_free_ns_ = 0, hbm_free_ns_ = 0;
  double read_load_ = 0, write_load_ = 0, load_at_ns_ = 0;  // HBM's recent utilisation
};

struct Entry {
  int64_t index;
  double queued_ns;
};

struct PipeState {
  std::vector<Entry> queue;              // every event issued to it
  size_t head = 0;                       // the first that has not ended
  double free_ns = 0;                    // when the next may start
  double drained_ns = 0;                 // when all so far have ended
  uint32_t pieces = 0, pieces_left = 0;  // of the transfer at the head
};

struct Core {
  uint64_t block;
  int64_t next;  // the event that the scalar unit takes up next
  double scalar_ns = 0;
  bool arrived = false;  // at the rendezvous `next`
  PipeState pipes[kAllPipes];
};

struct Meeting {
  uint32_t arrived = 0;
  double last_ns = 0;
};

class Launch {
 public:
  Launch(const PipeConstants& chip, const Event* events, const int64_t* starts, uint64_t blocks,
         const Traffic* traffic, const float* vector_cycles, Times* times)
      : chip_(chip),
        cycle_ns_(1 / chip.clock_ghz),
        events_(events),
        starts_(starts),
        blocks_(blocks),
        traffic_(traffic),
        vector_cycles_(vector_cycles),
        times_(times),
        memory_(chip),
        awaited_(starts[blocks]) {
    for (int64_t i = 0; i < starts[blocks]; ++i) {
      times[i] = {0, -1, -1, 0, 0};
      const Event& event = events[i];
      if (event.kind == kWait && event.after >= 0 && events[event.after].block != event.block) {
        awaited_[event.after] = true;
      }
    }
    for (uint64_t core = 0; core < std::min<uint64_t>(chip.cores, blocks); ++core) {
      cores_.push_back({core, starts[core], chip.code_fetch_ns});
    }
  }

  // False if some core waits for ever.
  bool run() {
    for (news_ = true; news_ || !transfers_.empty();) {
      if (news_) {
        news_ = false;
        for (Core& core : cores_) advance(core);
        continue;
      }
      const auto [now_ns, core, pipe] = transfers_.top();
      transfers_.pop();
      move_piece(cores_[core], pipe, now_ns);
    }
    return std::ranges::all_of(cores_, [&](const Core& core) { return core.block >= blocks_; });
  }

 private:
  void advance(Core& core) {
    for (bool moved = true; moved;) {
      moved = false;
      while (core.block < blocks_ && issue(core)) moved = true;
      for (Pipe pipe : {kVec, kMte2, kMte3}) {
        while (execute(core, pipe)) moved = true;
      }
    }
  }

  void finish(int64_t index, double start_ns, double end_ns) {
    times_[index].start_ns = start_ns;
    times_[index].end_ns = end_ns;
    if (awaited_[index]) news_ = true;
  }

  // When a wait may pass, or a negative time if that is not known yet.
  double signal_ns(const Event& wait) const {
    if (wait.after < 0) return 0;
    const double end_ns = times_[wait.after].end_ns;
    if (end_ns < 0) return -1;
    const bool remote = events_[wait.after].block != wait.block;
    return end_ns + (remote ? chip_.l2_latency_ns : chip_.flag_cycles * cycle_ns_);
  }

  double scalar_work_ns(const Event& event, const Traffic& traffic) const {
    double cycles = event.scalar_calls * chip_.scalar_call_cycles, memory_ns = 0;
    switch (event.kind) {
      case kCopyIn:
      case kCopyOut:
      case kVector:
        cycles += chip_.scalar_issue_cycles;
        break;
      case kScalarGm:
        memory_ns = (traffic.l2_bytes * chip_.l2_latency_ns +
                     traffic.hbm_read_bytes * (chip_.hbm_latency_ns - chip_.l2_latency_ns)) /
                    kSectorBytes;
        [[fallthrough]];
      case kScalarUb:
        cycles += event.rows * chip_.scalar_access_cycles;
        break;
      case kDelay:
        cycles += event.rows;
        break;
      case kEnd:
        break;
      default:
        cycles += event.flags & kFromQueue ? chip_.scalar_call_cycles : 1;
    }
    return cycles * cycle_ns_ + std::max(memory_ns, 0.0);
  }

  // When every pipe has drained, or a negative time if that is not known yet.
  static double drained_ns(const Core& core) {
    double last_ns = 0;
    for (const PipeState& pipe : core.pipes) {
      if (pipe.head < pipe.queue.size()) return -1;
      last_ns = std::max(last_ns, pipe.drained_ns);
    }
    return last_ns;
  }

  double meet(Core& core, const Event& event, double arrival_ns) {
    Meeting& meeting = meetings_[event.id];
    if (!core.arrived) {
      core.arrived = true;
      meeting.last_ns = std::max(meeting.last_ns, arrival_ns);
      if (++meeting.arrived == event.rows) news_ = true;
    }
    if (meeting.arrived < event.rows) return -1;
    core.arrived = false;
    return meeting.last_ns + chip_.l2_latency_ns;
  }

  // The scalar unit takes up one event, unless something that it must wait for is not known yet.
  bool issue(Core& core) {
    const int64_t index = core.next;
    const Event& event = events_[index];
    const bool queued = event.pipe != kScalar && event.pipe != kAllPipes;
    double work_ns = scalar_work_ns(event, traffic_[index]);
    if (index == starts_[core.block]) work_ns += chip_.core_start_ns;
    const double worked_ns = core.scalar_ns + work_ns;

    double held_ns = 0;
    if (event.pipe == kAllPipes) {
      held_ns = drained_ns(core);
      if (held_ns >= 0 && event.kind == kRendezvous) {
        held_ns = meet(core, event, std::max(held_ns, worked_ns));
      }
    } else if (queued) {
      const auto& queue = core.pipes[event.pipe].queue;
      const size_t entries = chip_.pipe_queue_entries;
      if (queue.size() >= entries) held_ns = times_[queue[queue.size() - entries].index].start_ns;
    } else if (event.kind == kWait) {
      held_ns = signal_ns(event);
    }
    if (held_ns < 0) return false;

    times_[index].issue_ns = core.scalar_ns;
    times_[index].scalar_ns = work_ns;
    core.scalar_ns = std::max(worked_ns, held_ns);
    if (queued) {
      core.pipes[event.pipe].queue.push_back({index, core.scalar_ns});
    } else {
      finish(index, times_[index].issue_ns, core.scalar_ns);
    }
    if (++core.next == starts_[core.block + 1] && (core.block += cores_.size()) < blocks_) {
      core.next = starts_[core.block];
    }
    return true;
  }

  // A pipe takes up the event at its head, unless that must wait.
  bool execute(Core& core, Pipe number) {
    PipeState& pipe = core.pipes[number];
    if (pipe.head == pipe.queue.size() || pipe.pieces_left) return false;
    const auto [index, queued_ns] = pipe.queue[pipe.head];
    const Event& event = events_[index];
    const double start_ns = std::max(pipe.free_ns, queued_ns);
    double end_ns = std::max(start_ns, pipe.drained_ns);
    switch (event.kind) {
      case kCopyIn:
      case kCopyOut:
        times_[index].start_ns = start_ns;
        pipe.pieces = std::max(std::ceil(traffic_[index].l2_bytes / chip_.dma_window_bytes), 1.0);
        pipe.pieces_left = pipe.pieces;
        transfers_.emplace(start_ns, &core - cores_.data(), number);
        return true;
      case kVector:
        times_[index].busy_ns = vector_cycles_[index] * cycle_ns_;
        pipe.free_ns = end_ns += vector_cycles_[index] * cycle_ns_;
        break;
      case kWait: {
        const double passed_ns = signal_ns(event);
        if (passed_ns < 0) return false;
        pipe.free_ns = end_ns = std::max(start_ns, passed_ns);
        break;
      }
      case kBarrier:
        pipe.free_ns = end_ns;
        break;
      default:  // a flag follows the transfers ahead of it, and holds up none behind it
        pipe.free_ns = start_ns;
    }
    pipe.drained_ns = std::max(pipe.drained_ns, end_ns);
    finish(index, start_ns, end_ns);
    ++pipe.head;
    return true;
  }

  // Requests as much of a transfer as the engine keeps in flight.
  void move_piece(Core& core, Pipe number, double now_ns) {
    PipeState& pipe = core.pipes[number];
    const int64_t index = pipe.queue[pipe.head].index;
    const double share = 1.0 / pipe.pieces;
    const bool reads = events_[index].kind == kCopyIn;
    const double rate = reads ? chip_.core_read_gb_per_s : chip_.core_write_gb_per_s;
    const double own_ns = std::max(chip_.dma_setup_ns, traffic_[index].l2_bytes / rate) * share;
    const Memory::Service service = memory_.serve(now_ns, reads, traffic_[index], share);
    pipe.free_ns = std::max(now_ns + own_ns, service.accepted_ns);
    if (--pipe.pieces_left) {
      transfers_.emplace(pipe.free_ns, &core - cores_.data(), number);
      return;
    }
    const double start_ns = times_[index].start_ns;
    const double end_ns = std::max(pipe.drained_ns, pipe.free_ns + service.latency_ns);
    times_[index].busy_ns = end_ns - std::max(start_ns, pipe.drained_ns);
    pipe.drained_ns = end_ns;
    finish(index, start_ns, end_ns);
    ++pipe.head;
    advance(core);
  }

  const PipeConstants& chip_;
  const double cycle_ns_;
  const Event* events_;
  const int64_t* starts_;
  const uint64_t blocks_;
  const Traffic* traffic_;
  const float* vector_cycles_;
  Times* times_;
  Memory memory_;
  std::vector<bool> awaited_;  // by another block
  std::vector<Core> cores_;
  std::unordered_map<uint32_t, Meeting> meetings_;
  using Request = std::tuple<double, uint32_t, Pipe>;
  std::priority_queue<Request, std::vector<Request>, std::greater<>> transfers_;
  bool news_ = false;  // something ended that another core may be waiting for
};

}  // namespace

extern "C" bool kf_pipes_run(const PipeConstants* chip, const Event* events, const int64_t* starts,
                             uint64_t blocks, const Traffic* traffic, const float* vector_cycles,
                             Times* times) {
  return Launch(*chip, events, starts, blocks, traffic, vector_cycles, times).run();
}

}  // namespace kftiming
