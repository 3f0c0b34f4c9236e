#include "transport/drain.h"

namespace orrery::server {

Drain::Member::Member(Drain& drain, std::function<void()> cut_off)
    : drain_(drain), cut_off_(std::move(cut_off)) {
  const std::scoped_lock lock(drain_.mutex_);
  place_ = drain_.members_.insert(drain_.members_.end(), this);
}

Drain::Member::~Member() {
  const std::scoped_lock lock(drain_.mutex_);
  drain_.members_.erase(place_);
  drain_.left_.notify_all();
}

bool Drain::Member::SetBusy(bool busy) {
  const std::scoped_lock lock(drain_.mutex_);
  busy_ = busy;
  return !drain_.draining_;
}

void Drain::Run(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  for (const Member* member : members_) {
    if (!member->busy_) member->cut_off_();
  }
  left_.wait_for(lock, timeout, [&] { return members_.empty(); });
}

}  // namespace orrery::server
