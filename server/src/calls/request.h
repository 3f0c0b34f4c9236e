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
  // Fails if the layout is malformed, exceeds the stream's limits, or reuses another's number.
  void Add(v1::StructLayout& layout);
  // Null if there is none. It lasts as long as the table.
  const codec::StructLayout* Find(std::uint64_t number) const;
  // The layouts in order of arrival, skipping the first `count`.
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
  bool is_node = false;  // Another node of the cluster is forwarding a client's calls.
};

// All the parts of a call.
struct Request {
  // The parts were parsed under these accounts, so the accounts must be destroyed last.
  std::vector<std::shared_ptr<internal::MemoryAccount>> accounts;
  internal::MemoryCharge memory;

  v1::Call first;
  std::vector<v1::Call> rest;
  // An error while the parts were arriving. The remaining parts were then dropped.
  absl::Status error;

  // In a cluster, its world is not handed over until this is released, or a timeout passes.
  std::shared_ptr<void> hold;
  // The node has made sure that it knows of all worlds that were made before this request arrived.
  bool has_fresh_map = false;
};

// A watch, or a read that is followed.
inline bool IsEndless(const v1::Call& call) { return call.has_watch() || call.follow(); }
// A CommitRequest stands for as many calls as it has commands.
std::uint32_t CallsIn(const v1::Call& call);
// The place in Meters::methods under which it is counted.
int MethodOf(const v1::Call& call);

}  // namespace orrery::server
