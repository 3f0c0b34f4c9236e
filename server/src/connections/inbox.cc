#include "connections/inbox.h"

#include "calls/authorize.h"
#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

namespace {

// A command begins with its length. The buffer grows towards that length in bounded steps, so few
// bytes are moved, and a false length wastes little memory.
void Append(std::string_view part, std::string& commands) {
  constexpr std::size_t kMostGrowth = 16;
  if (const std::size_t needed = commands.size() + part.size(); needed > commands.capacity()) {
    const std::uint64_t stated =
        internal::Catch([&] { return internal::Decoder(commands).Number(); }).value_or(0);
    const std::size_t room =
        stated < needed / 2 ? 2 * needed : std::min(stated, kMostGrowth * needed) + 16;
    std::string larger;
    internal::ExpectRoomFor(room);
    larger.reserve(room);
    larger.append(commands).swap(commands);
  }
  commands += part;
}

}  // namespace

void Inbox::Add(v1::Call& part, const Arrival& arrival) {
  const bool more = part.apply().more() || part.restore().more() || part.commit().more();
  if (partial_ != nullptr && partial_->first.request_case() == part.request_case()) {
    Keep(part, arrival);
  } else {
    // If two requests overlap, keep the newer one, so that its last part reports the error.
    const bool overlaps = std::exchange(partial_, std::make_unique<Request>()) != nullptr;
    partial_->first.Swap(&part);
    partial_->accounts.push_back(arrival.account);
    partial_bytes_ = arrival.bytes;
    partial_->error = arrival.refusal;
    if (overlaps) {
      partial_->error = internal::MakeError(
          Reason::kInvalidRequest,
          "a batch or a restore was cut short by another call; neither was done");
    }
    // No memory goes to the parts of a call that will be denied.
    if (more)
      partial_->error.Update(internal::Catch([&] {
        Authorize(arrival.caller, partial_->first);
        if (arrival.caller.player() != nullptr)
          internal::FailInPublic(Reason::kLimitExceeded, "a player's call must come in one part");
      }));
  }
  if (more) return;
  bytes_ += partial_bytes_;
  whole_.emplace_back(std::move(partial_), partial_bytes_);
}

void Inbox::Keep(v1::Call& part, const Arrival& arrival) {
  Request& request = *partial_;
  if (!request.error.ok()) return;
  request.error = internal::Catch([&] {
    const internal::MemoryAccount::Scope booked(arrival.account.get());
    if (request.accounts.back() != arrival.account) request.accounts.push_back(arrival.account);
    request.memory.Add(arrival.bytes);
    if (part.has_commit()) {
      Append(part.commit().commands(), *request.first.mutable_commit()->mutable_commands());
    } else {
      request.rest.emplace_back().Swap(&part);
    }
    partial_bytes_ += arrival.bytes;
  });
  if (request.error.ok()) return;
  request.rest = {};
  if (request.first.has_commit())
    std::string().swap(*request.first.mutable_commit()->mutable_commands());
  request.memory = {};
  request.accounts.resize(1);
  partial_bytes_ = arrival.bytes;
}

std::unique_ptr<Request> Inbox::Take() {
  if (whole_.empty()) return nullptr;
  auto [request, bytes] = std::move(whole_.front());
  whole_.pop_front();
  bytes_ -= bytes;
  return std::move(request);
}

}  // namespace orrery::server
