#include "connections/outbox.h"

#include "orrery/v1/service.pb.h"

namespace orrery::server {

void Outbox::Add(Reply reply) {
  if (closed_) {
    const absl::StatusCode code =
        reply.error.ok() ? absl::StatusCode::kUnavailable : reply.error.code();
    return Count(reply, code, Clock::now());
  }
  bytes_ += replies_.emplace_back(std::move(reply)).bytes();
}

void Outbox::WhenUnsentIsAtMost(std::size_t bytes, Pool::Task task) {
  tasks_.emplace_back(bytes, std::move(task));
  RunDueTasks();
}

const Receipt* Outbox::FirstObstacle() {
  auto& receipts = replies_.front().receipts;
  while (!receipts.empty() && receipts.back().fate() == Log::Fate::kDurable) receipts.pop_back();
  return receipts.empty() ? nullptr : &receipts.back();
}

Reply Outbox::TakeFirst(Clock::time_point now) {
  Reply reply = std::move(replies_.front());
  replies_.pop_front();
  bytes_ -= reply.bytes();
  if (reply.needs_credit) --credit_;
  Count(reply, reply.error.code(), now);
  RunDueTasks();
  return reply;
}

const Receipt* Outbox::LastLoss() const {
  if (replies_.empty()) return nullptr;
  for (const Receipt& receipt : replies_.back().receipts) {
    if (receipt.fate() == Log::Fate::kLost) return &receipt;
  }
  return nullptr;
}

void Outbox::Close() {
  closed_ = true;
  bytes_ = 0;
  for (Reply& reply : std::exchange(replies_, {})) Add(std::move(reply));
  RunDueTasks();
}

void Outbox::Count(const Reply& reply, absl::StatusCode code, Clock::time_point now) {
  if (reply.ends == 0) return;
  Meters::Method& method = meters_.methods.at(reply.method);
  method.by_code.at(static_cast<int>(code)).fetch_add(reply.ends, std::memory_order_relaxed);
  // A watch has no natural end.
  if (reply.method != v1::Call::kWatch) method.time.Observe(now - reply.began, reply.ends);
}

void Outbox::RunDueTasks() {
  for (auto& [most_bytes, task] : tasks_) {
    if (bytes_ <= most_bytes) pool_.Defer(std::exchange(task, nullptr));
  }
  std::erase_if(tasks_, [](const auto& task) { return task.second == nullptr; });
}

}  // namespace orrery::server
