#pragma once

#include <optional>

#include "cluster/rpc/transaction.h"
#include "durable/log.h"
#include "internal/cluster.pb.h"

namespace orrery::server {

class Appender;

// One node's right to write one world.
struct Ownership {
  std::string world;
  std::uint64_t epoch;
  std::int64_t fence;  // The revision at which the world's owner key was written.
};

// The space that a log takes in etcd.
struct LogSize {
  std::uint64_t groups = 0;
  std::uint64_t bytes = 0;
};

// A world's log in etcd. It works in rounds, one at a time. Each checks the fence, and appends the
// next group if there is one.
//
// It drops no record. While etcd or the blob store fails, pending records count as lost, so that
// callers get an error. But they are resent until etcd accepts them or the fence refuses them.
class EtcdLog final : public Log, public std::enable_shared_from_this<EtcdLog> {
 public:
  // `size` is that of the groups since the checkpoint.
  EtcdLog(Ownership ownership, std::uint64_t sequence, LogSize size, Appender& appender)
      : ownership_(std::move(ownership)),
        appender_(appender),
        appended_(sequence),
        durable_(sequence),
        size_(size) {}

  void Append(std::span<std::string> record) noexcept override;
  Position end() const override { return {.sequence = appended_}; }
  Fate FateOf(Position position) const override;
  void WhenSettled(Position position, Pool::Task task) override;
  absl::Status failure() const override;
  std::string WhyLost() const override;
  std::uint64_t next_check() const override { return checks_begun_ + 1; }
  void Maintain() override;
  // It also checks the fence.
  void Sync() override;

  const Ownership& ownership() const { return ownership_; }
  // It only grows.
  LogSize size() const;
  // Makes the next record begin a new group, and returns the last record's number.
  std::uint64_t Seal();
  // Call it when this node no longer owns the log. What is not durable by now is lost for good.
  void Close();
  bool is_closed() const { return closed_; }

  // For the appender. BeginRound adds one step to the transaction, and returns the step's size in
  // bytes.
  std::size_t BeginRound(EtcdTransaction& transaction);
  void EndRound(const etcd::ResponseOp& response);
  void NoticeTrouble();

 private:
  struct Group {
    bool needs_upload() const;

    std::uint64_t first;
    std::uint64_t last = 0;
    std::vector<std::string> pieces = {};
    std::size_t bytes = 0;
    bool sealed = false;
    std::uint64_t checksum = 0;  // Set along with `blob`.
    std::optional<stored::Blob> blob = {};
  };

  void Schedule() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Upload(Group& group);
  void TellWaiters() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Ownership ownership_;
  Appender& appender_;

  mutable Mutex mutex_;
  Condition settled_;
  // These change under mutex_, and may be read without it.
  std::atomic<std::uint64_t> appended_;
  std::atomic<std::uint64_t> durable_;
  std::atomic<std::uint64_t> checks_begun_ = 0;
  std::atomic<std::uint64_t> checks_passed_ = 0;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> upload_fails_ = false;
  absl::Status upload_failure_ ABSL_GUARDED_BY(mutex_);
  std::deque<Group> groups_ ABSL_GUARDED_BY(mutex_);  // Not yet taken by a round.
  bool busy_ ABSL_GUARDED_BY(mutex_) = false;         // With a round or an upload.
  std::uint64_t round_end_ ABSL_GUARDED_BY(mutex_) = 0;
  LogSize size_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::pair<Position, Pool::Task>> waiters_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
