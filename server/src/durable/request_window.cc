#include "durable/request_window.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Cat;
using internal::Fail;

namespace {

constexpr std::size_t kEntryBytes = 384;

std::size_t BytesOf(const BatchResult& result) {
  std::size_t bytes = result.spawned.size() * sizeof(Entity);
  for (const StatementResult& statement : result.statements) {
    bytes += sizeof(statement) + statement.spawned.size() * sizeof(Entity);
    for (const Column& column : statement.rows.columns)
      bytes += sizeof(column) + internal::BytesOf(column);
  }
  return bytes;
}

class Chain {
 public:
  void Add(const void* data, std::size_t bytes) {
    hash_ = XXH3_64bits_withSeed(data, bytes, hash_);
  }
  void Add(std::string_view text) { Add(text.data(), text.size()); }
  void Add(const Parameters& values) {
    for (const auto& [name, value] : values) {
      Add(name);
      Add(value.ToString());
    }
  }
  void Add(const internal::ComponentKey& key) {
    Add(Cat(static_cast<std::uint32_t>(key.id), key.name));
  }

  std::uint64_t hash() const { return hash_; }

 private:
  std::uint64_t hash_ = 0;
};

}  // namespace

std::shared_ptr<const Outcome> RequestWindow::Once(const Attempt& attempt,
                                                   absl::FunctionRef<Outcome()> write) {
  const std::string& id = attempt.request_id;
  if (id.empty()) return std::make_shared<const Outcome>(write());
  if (id.size() > kMaxIdBytes)
    Fail(Reason::kInvalidRequest, "a request id can have at most ", kMaxIdBytes, " bytes");
  const Clock::time_point now = Clock::now();
  const bool repeat = attempt.first_sent.has_value();
  Trim(now);
  if (const auto found = by_id_.find(id); found != by_id_.end()) {
    const Entry& entry = *found->second;
    // A failure left no trace, so a fresh attempt may try again. A repeat must not: later writes of
    // its pipeline may have been applied since.
    if (!entry.request->failure.ok() && !repeat) {
      Forget(found->second);
    } else if (entry.request->fingerprint != attempt.fingerprint) {
      Fail(Reason::kInvalidRequest, "the request id ", internal::Excerpt(id),
           " was already used for another write");
    } else {
      OrThrow(entry.request->failure);
      return {entry.request, &entry.request->outcome};
    }
  } else if (repeat && *attempt.first_sent <= horizon_) {
    Fail(Reason::kOutcomeUnknown, "the server can no longer tell whether this write was applied");
  }

  // Its place is made first, since nothing may fail once the write has committed.
  const auto request = std::make_shared<Request>(Request{id, attempt.fingerprint});
  const auto entry = entries_.insert(entries_.end(), {request});
  try {
    by_id_.emplace(request->id, entry);
    request->failure = internal::Catch([&] { request->outcome = write(); });
  } catch (...) {
    Forget(entry);
    throw;
  }
  request->time = Clock::now();
  entry->bytes = kEntryBytes + BytesOf(request->outcome.result) + request->failure.message().size();
  bytes_ += entry->bytes;
  if (request->failure.ok()) return {request, &request->outcome};
  if (!IsVerdict(request->failure)) Forget(entry);
  internal::Throw(request->failure);
}

bool RequestWindow::IsVerdict(const absl::Status& error) {
  return ReasonOf(error) != Reason::kCancelled && ReasonOf(error) != Reason::kUnavailable;
}

absl::Status Unanswered(const Attempt& attempt, const absl::Status& error) {
  if (!attempt.first_sent.has_value()) return error;
  return internal::MakeError(error.code(), Reason::kOutcomeUnknown,
                             Cat(error.message(), "; an earlier attempt may have been applied"));
}

absl::Status RequestWindow::ErrorOf(const std::string& request_id) const {
  const auto found = by_id_.find(request_id);
  return found == by_id_.end() ? absl::OkStatus() : found->second->request->failure;
}

RequestWindow::Contents RequestWindow::contents() const {
  Contents contents{horizon_, {}};
  contents.requests.reserve(entries_.size());
  for (const Entry& entry : entries_) contents.requests.push_back(entry.request);
  return contents;
}

void RequestWindow::Remember(Request request) {
  if (const auto old = by_id_.find(request.id); old != by_id_.end()) Forget(old->second);
  Trim(request.time);
  const std::size_t bytes =
      kEntryBytes + BytesOf(request.outcome.result) + request.failure.message().size();
  const auto entry =
      entries_.insert(entries_.end(), {std::make_shared<Request>(std::move(request)), bytes});
  by_id_.emplace(entry->request->id, entry);
  bytes_ += bytes;
}

void RequestWindow::Forget(std::list<Entry>::iterator entry) {
  bytes_ -= entry->bytes;
  by_id_.erase(entry->request->id);
  entries_.erase(entry);
}

// The newest stays whatever its size, as its reply is the likeliest to be lost.
void RequestWindow::Trim(Clock::time_point now) {
  while (!entries_.empty() && (now - entries_.front().request->time > keep_for_ ||
                               (bytes_ > max_bytes_ && entries_.size() > 1))) {
    // A repeat's age leaves out the time that it spent on its way here.
    constexpr auto kInTransit = std::chrono::milliseconds(250);
    horizon_ = std::max(horizon_, entries_.front().request->time + kInTransit);
    Forget(entries_.begin());
  }
}

std::uint64_t Fingerprint(const internal::Program& program) {
  Chain chain;
  for (const internal::Step& step : program.steps) {
    // A client declares a kind's components only until it has seen the kind.
    if (step.op == internal::Op::kRegister && program.steps.size() > 1) continue;
    const std::size_t shape[] = {static_cast<std::size_t>(step.op), step.rows};
    chain.Add(shape, sizeof(shape));
    chain.Add(step.entities.data(), step.entities.size() * sizeof(Entity));
    chain.Add(step.text);
    chain.Add(step.parameters);
    for (const internal::ComponentKey& key : step.removed) chain.Add(key);
    for (const internal::StepValues& values : step.values) {
      chain.Add(values.key);
      if (const auto* fields = std::get_if<internal::StepValues::Fields>(&values.data))
        chain.Add(*fields);
      if (const auto* columns = std::get_if<std::vector<Column>>(&values.data)) {
        for (const Column& column : *columns) {
          chain.Add(column.name);
          chain.Add(column.data);
          chain.Add(column.ends.data(), column.ends.size() * sizeof(std::uint64_t));
        }
      }
    }
  }
  return chain.hash();
}

std::uint64_t Fingerprint(std::string_view text, const Parameters& parameters) {
  Chain chain;
  chain.Add(text);
  chain.Add(parameters);
  return chain.hash();
}

}  // namespace orrery::server
