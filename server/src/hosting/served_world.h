#pragma once

#include "hosting/checkpointer.h"
#include "hosting/presence.h"
#include "hosting/ticker.h"

namespace orrery::server {

// The parts of one world that a server has. Its writes and quick reads are jobs in its queue; a
// long read takes a view there, and leaves. It is safe to use from many threads.
class ServedWorld {
 public:
  // `storage` is null for a world in memory. It starts paused, whatever its settings.
  static std::shared_ptr<ServedWorld> Make(std::string name, StateMachine machine,
                                           std::unique_ptr<WorldStorage> storage,
                                           const HostContext& context);

  const std::string& name() const { return name_; }
  std::uint64_t epoch() const { return epoch_; }

  WorldQueue& queue() { return queue_; }
  Ticker& ticker() { return ticker_; }
  StatsCache& stats() { return stats_; }
  Presence& presence() { return presence_; }
  const std::shared_ptr<WatchHub>& watches() const { return watches_; }
  const std::shared_ptr<RunningCalls>& running_calls() const { return running_calls_; }
  // These two are null for a world in memory.
  WorldStorage* storage() const { return storage_.get(); }
  Checkpointer* checkpointer() const { return checkpointer_.get(); }

  // See Committer.
  internal::WorldCounts counts(Receipt* receipt = nullptr) const {
    return committer_.counts(receipt);
  }
  absl::Status Refuse(const Attempt& attempt, const absl::Status& error) {
    return committer_.Refuse(attempt, error);
  }

  void CountCall(bool writes, std::uint64_t calls = 1) {
    (writes ? writes_ : reads_).fetch_add(calls, std::memory_order_relaxed);
  }
  // Adds what the server knows, and the world doesn't.
  void Complete(WorldStats& stats) const;

  // Call it once, when clients can reach it. It resumes ticking, and its players' grace begins.
  void Resume();
  // Call it often. It maintains the log and its digests, and doesn't wait.
  void MaintainLog();

  // Whether it is or was a program's own world; see HostedWorld.
  bool is_hosted() const { return hosted_; }
  bool refuses_writes() const { return refuses_writes_; }
  bool refuses_ticks() const { return refuses_ticks_; }
  void MarkAsHosted(const HostOptions& options) {
    refuses_writes_ = !options.allow_writes;
    refuses_ticks_ = !options.allow_ticks;
    hosted_ = true;
  }

 private:
  ServedWorld(std::string name, StateMachine machine, std::unique_ptr<WorldStorage> storage,
              const HostContext& context);

  const std::string name_;
  const std::uint64_t epoch_;
  const std::unique_ptr<WorldStorage> storage_;
  const std::shared_ptr<WatchHub> watches_;
  const std::shared_ptr<RunningCalls> running_calls_ = std::make_shared<RunningCalls>();
  Committer committer_;
  WorldQueue queue_;
  StatsCache stats_;
  Ticker ticker_;
  Presence presence_;
  std::unique_ptr<Checkpointer> checkpointer_;

  std::atomic<std::uint64_t> reads_ = 0;
  std::atomic<std::uint64_t> writes_ = 0;
  std::atomic<bool> digest_waits_ = false;
  std::atomic<bool> hosted_ = false;
  std::atomic<bool> refuses_writes_ = false;
  std::atomic<bool> refuses_ticks_ = false;
};

using WorldPtr = std::shared_ptr<ServedWorld>;

}  // namespace orrery::server
