#include "state/request_window.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

OutcomePtr RequestWindow::Recall(const Attempt& attempt) {
  const std::string& id = attempt.request_id;
  if (id.empty()) return nullptr;
  if (id.size() > kMaxIdBytes)
    internal::Fail(Reason::kInvalidRequest, "a request id can have at most ", kMaxIdBytes,
                   " bytes");
  Trim(Clock::now());
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) {
    horizon_.ExpectNew(attempt);
    return nullptr;
  }
  const Request& first = *found->second->request;
  // A failure left no trace, so a fresh attempt may try again. A repeat must not: later writes of
  // its pipeline may have been applied since.
  if (!first.outcome->failure.ok() && !attempt.first_sent.has_value()) {
    Forget(found->second);
    return nullptr;
  }
  if (first.fingerprint != attempt.fingerprint) {
    internal::Fail(Reason::kInvalidRequest, "the request id ", internal::Excerpt(id),
                   " was already used for another write");
  }
  return first.outcome;
}

void RequestWindow::Remember(Request request) noexcept {
  constexpr std::size_t kEntryBytes = 384;
  const Clock::time_point time = request.time;
  if (const auto old = by_id_.find(request.id); old != by_id_.end()) Forget(old->second);
  Trim(time);
  try {
    const std::size_t bytes = kEntryBytes + BytesOf(*request.outcome);
    std::list<Entry> fresh = {{std::make_shared<const Request>(std::move(request)), bytes}};
    by_id_.emplace(fresh.front().request->id, fresh.begin());
    entries_.splice(entries_.end(), fresh);
    bytes_ += bytes;
  } catch (const std::bad_alloc&) {
    horizon_.NoteForgotten(time);
  }
}

absl::Status RequestWindow::FailureOf(const std::string& request_id) const {
  const auto found = by_id_.find(request_id);
  return found == by_id_.end() ? absl::OkStatus() : found->second->request->outcome->failure;
}

std::vector<RequestWindow::RequestPtr> RequestWindow::Requests() const {
  std::vector<RequestPtr> requests;
  requests.reserve(entries_.size());
  for (const Entry& entry : entries_) requests.push_back(entry.request);
  return requests;
}

void RequestWindow::Forget(std::list<Entry>::iterator entry) {
  bytes_ -= entry->bytes;
  by_id_.erase(entry->request->id);
  entries_.erase(entry);
}

// The newest entry stays whatever its size, as its reply is the likeliest to be lost.
void RequestWindow::Trim(Clock::time_point now) {
  while (!entries_.empty() && (now - entries_.front().request->time > kRepeatWindow ||
                               (bytes_ > max_bytes_ && entries_.size() > 1))) {
    horizon_.NoteForgotten(entries_.front().request->time);
    Forget(entries_.begin());
  }
}

}  // namespace orrery::server
