// What a server counts as it works. All of it is safe to use from many threads, and takes no lock.

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace orrery::server {

class TimeHistogram {
 public:
  // The upper bounds of all buckets but the last, in seconds.
  static constexpr auto kBounds =
      std::to_array({1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0,
                     2.5, 10.0, 60.0});

  void Observe(std::chrono::nanoseconds time, std::uint32_t count = 1) {
    const double seconds = std::chrono::duration<double>(time).count();
    const auto bucket = std::lower_bound(kBounds.begin(), kBounds.end(), seconds) - kBounds.begin();
    counts_[bucket].fetch_add(count, std::memory_order_relaxed);
    nanoseconds_.fetch_add(time.count() * count, std::memory_order_relaxed);
  }

  std::uint64_t count(std::size_t bucket) const { return counts_[bucket]; }
  double seconds() const { return static_cast<double>(nanoseconds_) / 1e9; }

 private:
  std::array<std::atomic<std::uint64_t>, kBounds.size() + 1> counts_ = {};
  std::atomic<std::uint64_t> nanoseconds_ = 0;
};

struct Meters {
  struct Method {
    std::array<std::atomic<std::uint64_t>, 17> by_code = {};  // gRPC's status codes.
    TimeHistogram time;
  };

  // `methods` is indexed by the method's field number in v1::Call, or by one of these two.
  static constexpr int kSession = 0;
  static constexpr int kMultiplex = 1;
  std::array<Method, 64> methods;
  TimeHistogram ticks;
  TimeHistogram syncs;
  TimeHistogram watch_lag;
  std::atomic<std::size_t> watches = 0;
  std::atomic<std::size_t> streams = 0;
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> players = 0;
  std::atomic<std::uint64_t> refused_players = 0;
  std::atomic<std::uint64_t> dropped_connections = 0;
  std::atomic<std::uint64_t> failed_checkpoints = 0;
  std::atomic<std::uint64_t> forwarded_calls = 0;
};

}  // namespace orrery::server
