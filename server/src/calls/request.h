#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "access/caller.h"
#include "calls/player_session.h"
#include "codec/calls.h"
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
  // In the order in which they came, without the first so many.
  std::vector<const codec::StructLayout*> After(std::size_t count) const;

 private:
  mutable Mutex mutex_;
  std::unordered_map<std::uint64_t, codec::StructLayout> layouts_ ABSL_GUARDED_BY(mutex_);
  std::vector<const codec::StructLayout*> in_order_ ABSL_GUARDED_BY(mutex_);
  std::size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// What all the calls of one stream have in common.
struct StreamContext {
  // For a repeat: a time at or before which its first attempt was sent.
  std::optional<Clock::time_point> FirstSent(const v1::Retry& retry) const;

  std::shared_ptr<const Caller> caller;
  Clock::time_point deadline = Clock::time_point::max();
  Clock::time_point opened = Clock::now();
  LayoutTable layouts = {};
  std::shared_ptr<PlayerSession> session = nullptr;  // If it is a player's.
  std::string authorization = {};
  bool is_node = false;  // Another node of the cluster passes a client's calls on.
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

  // In a cluster, its world is not handed over until this is let go of, or a while has passed.
  std::shared_ptr<void> hold;
  // The node has made sure that it knows of all worlds that were made before this came.
  bool has_fresh_map = false;
};

// A watch, or a read that is followed.
inline bool IsEndless(const v1::Call& call) { return call.has_watch() || call.follow(); }
// A CommitRequest stands for as many calls as it has commands.
std::uint32_t CallsIn(const v1::Call& call);
// The place in Meters::methods under which it is counted.
int MethodOf(const v1::Call& call);

}  // namespace orrery::server
