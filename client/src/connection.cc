#include "connection.h"

#include <algorithm>
#include <random>

#include "idle_poller.h"
#include "replica_thread.h"

namespace orrery::internal {

static Multiplexer::Direct DirectFor(const ClientOptions& options) {
  using enum Multiplexer::Direct;
  return !options.direct                                    ? kNever
         : options.token.empty() || options.tls.has_value() ? kAtOnce
                                                            : kAfterProbe;
}

Connection::Connection(std::string address, const ClientOptions& options,
                       std::unique_ptr<Channel> channel)
    : address_(std::move(address)),
      options_(options),
      multiplexer_(std::make_shared<Multiplexer>(std::move(channel), DirectFor(options))) {
  const bool is_jwt = std::ranges::count(options.token, '.') == 2;
  if (is_jwt) PollWhileIdle(multiplexer_);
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
