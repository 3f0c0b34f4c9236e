#include "connections/lane_sink.h"

namespace orrery::server {

void Connection::LaneSink::Send(Reply reply, bool done) {
  const MutexLock lock(connection_->mutex_);
  lane_->outbox.Add(std::move(reply));
  connection_->MarkReady(lane_);
  if (!done) return;
  lane_->running = nullptr;
  connection_->AdvanceLane(lane_);
}

void Connection::LaneSink::SendNow(Reply reply) {
  {
    const MutexLock lock(connection_->mutex_);
    lane_->outbox.Add(std::move(reply));
    if (!lane_->outbox.empty() && !std::exchange(lane_->in_ready, true))
      connection_->ready_.push_back(lane_);
  }
  connection_->Advance();
}

std::size_t Connection::LaneSink::unsent_bytes() const {
  const MutexLock lock(connection_->mutex_);
  return lane_->outbox.bytes();
}

void Connection::LaneSink::WhenUnsentIsAtMost(std::size_t bytes, Pool::Task task) {
  const MutexLock lock(connection_->mutex_);
  lane_->outbox.WhenUnsentIsAtMost(bytes, std::move(task));
}

bool Connection::LaneSink::Reroute(const v1::Call& call) {
  // Only an endless call can be rerouted here. Any other may have consumed its request.
  if (!IsEndless(call)) {
    Break(internal::MakeError(Reason::kUnavailable,
                              "a world has moved to another node; send the call again"));
    return true;
  }
  std::vector<std::unique_ptr<Request>> again;
  again.emplace_back(std::make_unique<Request>())->first = call;
  GiveBack(std::move(again));
  return true;
}

std::unique_ptr<Request> Connection::LaneSink::TakeNextIf(
    absl::FunctionRef<bool(const Request&)> wanted, Pool::Task when_it_comes) {
  const MutexLock lock(connection_->mutex_);
  if (lane_->closed) return nullptr;
  if (const Request* next = lane_->inbox.next())
    return wanted(*next) ? connection_->TakeRequest(*lane_) : nullptr;
  std::swap(lane_->on_request, when_it_comes);
  return nullptr;
}

void Connection::LaneSink::GiveBack(std::vector<std::unique_ptr<Request>> undone) {
  Pool::Task unneeded;
  const MutexLock lock(connection_->mutex_);
  if (lane_->closed) return;
  for (; !undone.empty(); undone.pop_back()) lane_->inbox.PutBack(std::move(undone.back()));
  std::swap(lane_->on_request, unneeded);
  lane_->running = nullptr;
  connection_->AdvanceLane(lane_);
  connection_->AdvanceLater();  // The stream may have waited for this lane to end.
}

void Connection::LaneSink::Break(const absl::Status& reason) {
  const MutexLock lock(connection_->mutex_);
  if (!lane_->closed) connection_->End(reason);
}

}  // namespace orrery::server
