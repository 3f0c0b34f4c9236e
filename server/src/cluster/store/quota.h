#pragma once

#include <atomic>

#include "scheduling/pool.h"

namespace orrery::server {

// Keeps etcd below its quota. Past that, it would refuse even the transaction that trims a log. It
// is safe to use from many threads.
class Quota {
 public:
  explicit Quota(std::uint64_t bytes) : bytes_(bytes) {}

  // `is_full` is etcd's own alarm, which does not stop the nested puts of appends.
  void Observe(std::uint64_t bytes_in_use, bool is_full, std::size_t worlds) {
    use_ = is_full ? 1 : static_cast<double>(bytes_in_use) / static_cast<double>(bytes_);
    worlds_ = std::max<std::size_t>(worlds, 1);
  }

  double use() const { return use_; }
  // While etcd is filling, a log that is larger than its world's share of an eighth of the quota
  // should get a checkpoint.
  bool wants_trimmed(std::uint64_t log_bytes) const {
    return use_ >= 0.0625 && log_bytes >= bytes_ / 8 / worlds_;
  }
  // What has been trimmed stays until etcd's history is compacted.
  bool wants_compaction() const { return use_ >= 0.125; }
  // The minimum time that writing `bytes` must take. This rate limit keeps a node from filling etcd
  // between two measurements of its size.
  Clock::duration TimeFor(std::size_t bytes) const {
    const Clock::duration for_all = std::chrono::seconds(use_ >= 0.5 ? 256 : 16);
    return std::chrono::duration_cast<Clock::duration>(
        for_all * (static_cast<double>(bytes) / static_cast<double>(bytes_)));
  }
  // etcd's quota counts the size of its file, which is up to a fifth more than what is in use.
  bool refuses_writes() const { return use_ >= 0.65; }

 private:
  const std::uint64_t bytes_;
  std::atomic<double> use_ = 0;
  std::atomic<std::size_t> worlds_ = 1;
};

}  // namespace orrery::server
