#include "connection.h"

#include <random>

#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

std::string RandomPrefix() {
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  return absl::StrCat(absl::Hex(any(device)), absl::Hex(any(device)), "-");
}

}  // namespace

Connection::Connection(std::string address, const ClientOptions& options)
    : address_(std::move(address)),
      options_(options),
      channel_(Channel::To(address_, options_)),
      id_prefix_(RandomPrefix()) {}

std::unique_ptr<Stream> Connection::TakeIdleStream() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty() && idle_.back()->is_distrusted()) idle_.pop_back();
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Stream> stream = std::move(idle_.back());
  idle_.pop_back();
  return stream;
}

void Connection::PutIdleStream(std::unique_ptr<Stream> stream) {
  constexpr std::size_t kMostIdle = 64;  // Each holds a thread in the server.
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(stream));
}

std::string Connection::NewRequestId() { return absl::StrCat(id_prefix_, ++requests_); }

}  // namespace orrery::internal
