#include "connections/inbox.h"

#include "calls/authorize.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

void Inbox::Add(v1::Call& part, const Arrival& arrival) {
  const bool more = part.apply().more() || part.restore().more() || part.commit().more();
  if (partial_ != nullptr && partial_->first.request_case() == part.request_case()) {
    Keep(part, arrival);
  } else {
    // If two overlap, the newer one is kept, so that its last part reports the error.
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
      partial_->error.Update(internal::Catch([&] { Authorize(arrival.caller, partial_->first); }));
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
    request.rest.emplace_back().Swap(&part);
    partial_bytes_ += arrival.bytes;
  });
  if (request.error.ok()) return;
  request.rest = {};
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
