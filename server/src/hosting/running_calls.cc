#include "hosting/running_calls.h"

#include <algorithm>

#include "orrery/internal/text.h"

namespace orrery::server {

RunningCalls::Entry::Entry(std::shared_ptr<RunningCalls> calls, std::string_view method,
                           std::string_view caller, std::shared_ptr<Cancellation> cancellation)
    : calls_(std::move(calls)),
      method_(method),
      caller_(caller),
      cancellation_(std::move(cancellation)) {
  const MutexLock lock(calls_->mutex_);
  place_ = calls_->entries_.insert(calls_->entries_.end(), this);
}

RunningCalls::Entry::~Entry() {
  const MutexLock lock(calls_->mutex_);
  calls_->entries_.erase(place_);
}

void RunningCalls::Entry::Begin(Clock::time_point now, std::string_view statements) {
  const MutexLock lock(calls_->mutex_);
  id_ = 0;
  began_ = now;
  if (!statements.empty() || !statements_.empty()) statements_ = statements.substr(0, kShownBytes);
  cancellation_->ForgetAdmin();
}

std::vector<RunningCall> RunningCalls::List() {
  constexpr std::size_t kMostListed = 100;
  const MutexLock lock(mutex_);
  std::vector<std::tuple<bool, Clock::time_point, Entry*>> order;
  order.reserve(entries_.size());
  for (Entry* entry : entries_) order.emplace_back(entry->waiting_, entry->began_, entry);
  std::sort(order.begin(), order.end());
  order.resize(std::min(order.size(), kMostListed));

  std::vector<RunningCall> calls;
  for (const auto& [waiting, began, entry] : order) {
    if (entry->id_ == 0) entry->id_ = ++last_id_;
    calls.push_back({entry->id_, std::string(entry->method_), std::string(entry->caller_),
                     internal::ToUtf8(entry->statements_),
                     std::chrono::duration<double>(Clock::now() - began).count(), waiting});
  }
  return calls;
}

bool RunningCalls::Cancel(std::uint64_t id) {
  const MutexLock lock(mutex_);
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry* entry) { return entry->id_ == id; });
  if (id == 0 || found == entries_.end()) return false;
  (*found)->cancellation_->Cancel(Cancellation::Cause::kAdmin);
  return true;
}

}  // namespace orrery::server
