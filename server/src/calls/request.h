#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "access/caller.h"
#include "calls/visit.h"
#include "codec/command.h"
#include "orrery/internal/memory.h"
#include "orrery/v1/service.pb.h"
#include "scheduling/pool.h"

namespace orrery::server {

// The layouts that one stream has named. It is safe to use from many threads.
class LayoutTable {
 public:
  // Fails if it is malformed, one too many, or has the number of another.
  void Add(v1::StructLayout& layout);
  // Null if there is none. It lasts as long as the table.
  const codec::StructLayout* Find(std::uint64_t number) const;

 private:
  mutable Mutex mutex_;
  std::unordered_map<std::uint64_t, codec::StructLayout> layouts_ ABSL_GUARDED_BY(mutex_);
  std::size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// What all the calls of one stream have in common.
struct Origin {
  std::shared_ptr<const Caller> caller;
  Clock::time_point deadline = Clock::time_point::max();
  Clock::time_point opened = Clock::now();
  LayoutTable layouts = {};
  std::shared_ptr<Visit> visit = nullptr;  // If it is a player's.
};

// All the parts of a call.
struct Request {
  // The parts were parsed under these, so they go last.
  std::vector<std::shared_ptr<internal::MemoryAccount>> accounts;
  internal::MemoryCharge memory;

  v1::Call first;
  std::vector<v1::Call> rest;
  // What went wrong while they came. The rest were then dropped.
  absl::Status error;
};

}  // namespace orrery::server
