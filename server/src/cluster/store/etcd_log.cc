#include "cluster/store/etcd_log.h"

#include "cluster/store/appender.h"
#include "durable/log_file.h"
#include "orrery/internal/encoding.h"

namespace orrery::server {
namespace {

// A record larger than this goes to the blob store.
constexpr std::size_t kGroupBytes = 512 << 10;

}  // namespace

bool EtcdLog::Group::needs_upload() const { return bytes > kGroupBytes && !blob.has_value(); }

void EtcdLog::Append(std::span<std::string> record) noexcept {
  constexpr std::size_t kBytesOfLength = 3;
  std::size_t bytes = kBytesOfLength;
  for (const std::string& piece : record) bytes += piece.size();
  const MutexLock lock(mutex_);
  const std::uint64_t number = ++appended_;
  if (closed_) return;
  if (groups_.empty() || groups_.back().sealed || groups_.back().bytes + bytes > kGroupBytes)
    groups_.push_back({number});
  Group& group = groups_.back();
  AddToFrame(record, group.pieces);
  group.bytes += bytes;
  group.last = number;
}

Log::Fate EtcdLog::FateOf(Position position) const {
  // Read `closed_` before `durable_`, since a last round may end just before the log is closed.
  const bool fails = closed_ || upload_fails_ || appender_.is_in_trouble();
  if (durable_ >= position.sequence && checks_passed_ >= position.check) return Fate::kDurable;
  return fails ? Fate::kLost : Fate::kPending;
}

void EtcdLog::WhenSettled(Position position, Pool::Task task) {
  const MutexLock lock(mutex_);
  waiters_.emplace_back(position, std::move(task));
  if (FateOf(position) != Fate::kPending) return TellWaiters();
  if (position.check > checks_begun_) appender_.NoteWaiter();
  Schedule();
}

absl::Status EtcdLog::failure() const {
  if (closed_)
    return internal::MakeError(Reason::kUnavailable,
                               internal::Cat("this node no longer owns world ", ownership_.world));
  if (!upload_fails_) return appender_.trouble();
  const MutexLock lock(mutex_);
  return upload_failure_;
}

std::string EtcdLog::WhyLost() const {
  const absl::Status cause = failure();
  return internal::Cat(cause.ok() ? "the log was held up" : cause.message(),
                       ", so this call's answer is void; send it again, with the same request id");
}

void EtcdLog::Maintain() {
  const MutexLock lock(mutex_);
  if (!groups_.empty()) Schedule();
}

void EtcdLog::Sync() {
  Pool::MarkBlocking();
  const Position wanted{.sequence = appended_, .check = next_check()};
  {
    const MutexLock lock(mutex_);
    for (; FateOf(wanted) == Fate::kPending; settled_.Wait(mutex_)) Schedule();
  }
  if (FateOf(wanted) != Fate::kDurable) internal::Fail(Reason::kUnavailable, WhyLost());
}

LogSize EtcdLog::size() const {
  const MutexLock lock(mutex_);
  return size_;
}

std::uint64_t EtcdLog::Seal() {
  const MutexLock lock(mutex_);
  if (!groups_.empty()) groups_.back().sealed = true;
  return appended_;
}

void EtcdLog::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  TellWaiters();
}

void EtcdLog::Schedule() {
  if (closed_ || std::exchange(busy_, true)) return;
  if (groups_.empty() || !groups_.front().needs_upload())
    return appender_.Enlist(shared_from_this());
  appender_.uploads().Post(
      [self = shared_from_this(), &group = groups_.front()] { self->Upload(group); });
}

// Nothing else touches the group meanwhile, since it is full and the log is busy.
void EtcdLog::Upload(Group& group) {
  const auto produce = [&](BlobStore::Sink sink) {
    for (const std::string& piece : group.pieces) sink(piece);
  };
  const Stop stop{.cancelled = [this] { return closed_.load(); }};
  const absl::StatusOr<stored::Blob> blob = internal::CatchAnything([&] {
    group.checksum = internal::Checksum(group.pieces);
    return appender_.store().blobs().Write({BlobName::Kind::kRecords, ownership_.world,
                                            ownership_.epoch, group.last, ownership_.fence},
                                           produce, stop);
  });
  const MutexLock lock(mutex_);
  busy_ = false;
  upload_fails_ = !blob.ok();
  if (blob.ok()) {
    group.blob = *blob;
    group.pieces = {};
    return Schedule();
  }
  upload_failure_ =
      internal::MakeError(Reason::kUnavailable, internal::Cat("world ", ownership_.world,
                                                              " waits to store a large write, and ",
                                                              blob.status().message()));
  TellWaiters();
  busy_ = true;
  appender_.pool().At(Clock::now() + std::chrono::milliseconds(500), Pool::Kind::kDisk,
                      [this, self = shared_from_this()] {
                        const MutexLock again(mutex_);
                        busy_ = false;
                        Schedule();
                      });
}

std::size_t EtcdLog::BeginRound(EtcdTransaction& transaction) {
  const Keys& keys = appender_.store().keys();
  std::optional<Group> group;
  {
    const MutexLock lock(mutex_);
    ++checks_begun_;
    round_end_ = durable_;
    if (!closed_ && !groups_.empty() && !groups_.front().needs_upload()) {
      group = std::move(groups_.front());
      groups_.pop_front();
      round_end_ = group->last;
      size_ = {size_.groups + 1, size_.bytes + (group->blob.has_value() ? 0 : group->bytes)};
    }
  }
  // A transaction that only reads needs no write to etcd's disks.
  if (!group.has_value()) {
    transaction.Get({keys.Owner(ownership_.world)});
    return 0;
  }
  stored::Group value;
  value.set_first(group->first);
  value.set_checksum(group->blob.has_value() ? group->checksum : internal::Checksum(group->pieces));
  if (group->blob.has_value()) *value.mutable_blob() = *group->blob;
  for (const std::string& piece : group->pieces) *value.mutable_records() += piece;
  // Sending the append twice just puts the same bytes twice. Once a checkpoint covers the group,
  // the previous group is gone, so a late copy is refused.
  EtcdTransaction append;
  append.IfWrittenAt({keys.Owner(ownership_.world)}, ownership_.fence)
      .IfPresent(keys.Group(ownership_.epoch, group->first - 1))
      .Put(keys.Group(ownership_.epoch, group->last), value.SerializeAsString());
  transaction.Nest(std::move(append));
  return value.GetCachedSize();
}

void EtcdLog::EndRound(const etcd::ResponseOp& response) {
  const auto& owners = response.range().kvs();
  const bool passed = response.has_txn()
                          ? response.txn().succeeded()
                          : !owners.empty() && owners[0].mod_revision() == ownership_.fence;
  const MutexLock lock(mutex_);
  busy_ = false;
  if (!passed) closed_ = true;
  if (!closed_) {
    durable_ = round_end_;
    checks_passed_ = checks_begun_.load();
  }
  TellWaiters();
  if (!waiters_.empty() || groups_.size() > 1) Schedule();
}

void EtcdLog::NoticeTrouble() {
  const MutexLock lock(mutex_);
  TellWaiters();
}

void EtcdLog::TellWaiters() {
  for (auto& [position, task] : waiters_) {
    if (FateOf(position) != Fate::kPending) appender_.pool().Defer(std::exchange(task, nullptr));
  }
  std::erase_if(waiters_, [](const auto& waiter) { return waiter.second == nullptr; });
  settled_.NotifyAll();
}

}  // namespace orrery::server
