#include "cluster/store/appender.h"

namespace orrery::server {

void Appender::Enlist(std::shared_ptr<EtcdLog> log) {
  const MutexLock lock(mutex_);
  enlisted_.push_back(std::move(log));
  Schedule();
}

void Appender::NoteWaiter() {
  const MutexLock lock(mutex_);
  ++waiters_;
  Schedule();
}

void Appender::Schedule() {
  constexpr Clock::duration kMostGathering = std::chrono::milliseconds(10);
  if (sending_ || enlisted_.empty()) return;
  if (waiters_ == 0 || group_sizer_.is_gathered(waiters_)) return SendSoon();
  if (gathering_.has_value()) return;
  gathering_ =
      pool_.At(Clock::now() + std::min(2 * last_time_, kMostGathering), Pool::Kind::kDisk, [this] {
        const MutexLock lock(mutex_);
        if (!std::exchange(gathering_, std::nullopt).has_value()) return;
        group_sizer_.NoteWaitInVain();
        SendSoon();
      });
}

void Appender::SendSoon() {
  if (gathering_.has_value()) pool_.Cancel(*std::exchange(gathering_, std::nullopt));
  // Post when idle, so that commits which have already arrived join this transaction.
  if (!std::exchange(sending_, true)) pool_.PostWhenIdle(Pool::Kind::kDisk, [this] { Send(); });
}

absl::Status Appender::trouble() const {
  if (!in_trouble_) return absl::OkStatus();
  const MutexLock lock(mutex_);
  return trouble_;
}

void Appender::Send() {
  // Even with one more group, the transaction stays below etcd's limit of 1.5 MiB.
  constexpr std::size_t kEnoughBytes = 768 << 10;
  const Clock::time_point began = Clock::now();
  EtcdTransaction transaction;
  std::vector<LogPtr> logs;
  std::size_t bytes = 0;
  {
    const MutexLock lock(mutex_);
    group_sizer_.NoteGroup(std::exchange(waiters_, 0));
  }
  while (transaction.steps() < EtcdTransaction::kMostInner && bytes < kEnoughBytes) {
    {
      const MutexLock lock(mutex_);
      if (enlisted_.empty()) break;
      logs.push_back(std::move(enlisted_.front()));
      enlisted_.pop_front();
    }
    bytes += logs.back()->BeginRound(transaction);
  }
  const std::optional<etcd::TxnResponse> response = RetryUntilKnown(transaction, logs);
  if (!response.has_value()) return;
  if (bytes > 0) meters_.syncs.Observe(Clock::now() - began);
  for (int i = 0; i < std::ssize(logs); ++i) logs[i]->EndRound(response->responses(i));

  const Clock::time_point next = began + quota_.TimeFor(bytes);
  const MutexLock lock(mutex_);
  last_time_ = Clock::now() - began;
  if (Clock::now() < next) {
    pool_.At(next, Pool::Kind::kDisk, [this] { Send(); });
    return;
  }
  sending_ = false;
  Schedule();
}

// A failed attempt may have been applied, or may still be. So resend the same bytes until etcd
// gives a definite answer.
std::optional<etcd::TxnResponse> Appender::RetryUntilKnown(const EtcdTransaction& transaction,
                                                           const std::vector<LogPtr>& logs) {
  if (logs.empty()) return etcd::TxnResponse();
  const Stop stop{.cancelled = [this] { return ended_.load(); }};
  for (Etcd::Attempts attempts; !ended_;) {
    const Clock::duration wait_limit =
        in_trouble_ ? std::chrono::milliseconds(100) : Etcd::kWaitLimit;
    absl::StatusOr<etcd::TxnResponse> response = internal::CatchAnything(
        [&] { return store_.etcd().Run(transaction, stop, wait_limit, &attempts); });
    std::vector<LogPtr> waiting = logs;
    {
      const MutexLock lock(mutex_);
      trouble_ = response.status();
      in_trouble_ = !response.ok();
      if (response.ok()) return *std::move(response);
      waiting.insert(waiting.end(), enlisted_.begin(), enlisted_.end());
    }
    for (const LogPtr& log : waiting) log->NoticeTrouble();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return std::nullopt;
}

}  // namespace orrery::server
