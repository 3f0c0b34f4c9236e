#include "connection/connection.h"

#include <algorithm>
#include <random>

#include "connection/idle_poller.h"
#include "orrery/internal/failure.h"
#include "watch/replica_thread.h"

namespace orrery::internal {

namespace {

bool HasJwt(const ClientOptions& options) { return std::ranges::count(options.token, '.') == 2; }

Multiplexer::Direct DirectFor(const ClientOptions& options) {
  using enum Multiplexer::Direct;
  return !options.direct                                    ? kNever
         : options.token.empty() || options.tls.has_value() ? kAtOnce
                                                            : kAfterProbe;
}

}  // namespace

Connection::Connection(std::string address, const ClientOptions& options,
                       std::unique_ptr<Channel> channel)
    : address_(std::move(address)),
      options_(options),
      multiplexer_(
          std::make_shared<Multiplexer>(std::move(channel), DirectFor(options), HasJwt(options))) {
  if (HasJwt(options)) PollWhileIdle(multiplexer_);
}

absl::Status Connection::CheckHealth(Channel::Health wanted) const {
  const auto timeout = options_.timeout.count() > 0
                           ? std::min(options_.timeout, options_.reconnect_timeout)
                           : options_.reconnect_timeout;
  const absl::Status status = multiplexer_->channel().CheckHealth(wanted, Stop::After(timeout));
  return status.ok()
             ? status
             : Reword(status, Cat("can't reach orreryd at ", address_, ": ", status.message()));
}

Connection::Writer Connection::TakeWriter() {
  const MutexLock lock(mutex_);
  if (idle_writers_.empty()) {
    std::random_device device;
    return {std::uniform_int_distribution<std::uint64_t>()(device)};
  }
  const Writer writer = idle_writers_.back();
  idle_writers_.pop_back();
  return writer;
}

void Connection::ReturnWriter(const Writer& writer) {
  const MutexLock lock(mutex_);
  idle_writers_.push_back(writer);
}

std::shared_ptr<ReplicaThread> Connection::replica_thread() {
  const MutexLock lock(mutex_);
  std::shared_ptr<ReplicaThread> thread = replica_thread_.lock();
  if (thread == nullptr) replica_thread_ = thread = std::make_shared<ReplicaThread>(multiplexer_);
  return thread;
}

}  // namespace orrery::internal
