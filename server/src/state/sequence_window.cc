#include "state/sequence_window.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

constexpr std::size_t kWriterBytes = 160;

std::size_t BytesOfWrite(const SequenceWindow::Write& write) {
  return sizeof(write) + (write.whole == nullptr ? 0 : sizeof(Outcome) + BytesOf(*write.whole));
}

auto FirstAfter(auto& writes, std::uint64_t sequence) {
  return std::partition_point(writes.begin(), writes.end(),
                              [&](const auto& write) { return write.sequence <= sequence; });
}

}  // namespace

OutcomePtr SequenceWindow::Recall(const Attempt& attempt, std::uint64_t epoch) const {
  const auto found = by_id_.find(attempt.writer);
  if (found == by_id_.end() || attempt.sequence > found->second->last) {
    horizon_.ExpectNew(attempt);
    return nullptr;
  }
  const Writer& writer = *found->second;
  if (attempt.sequence <= writer.acknowledged) {
    internal::Fail(Reason::kOutcomeUnknown, "the result of write ", attempt.sequence,
                   " was acknowledged, so the server no longer has it");
  }
  const auto write = FirstAfter(writer.writes, attempt.sequence - 1);
  if (write == writer.writes.end() || write->sequence != attempt.sequence) {
    horizon_.ExpectNew(attempt);
    internal::Fail(Reason::kConflict,
                   "this write was not applied, and later ones of its sender have been");
  }
  if (write->whole != nullptr) return write->whole;
  Outcome outcome{{.revision = write->revision, .added = write->added}, epoch};
  if (write->spawned) outcome.result.spawned = {write->spawned};
  return std::make_shared<const Outcome>(std::move(outcome));
}

bool SequenceWindow::IsOvertaken(const Attempt& attempt) const {
  const auto found = by_id_.find(attempt.writer);
  return attempt.sequence != 0 && found != by_id_.end() && attempt.sequence < found->second->last;
}

void SequenceWindow::Remember(const Attempt& attempt, const OutcomePtr& outcome,
                              Clock::time_point now, std::size_t count) noexcept {
  const BatchResult& result = outcome->result;
  const bool plain = outcome->failure.ok() && outcome->error.ok() && result.statements.empty() &&
                     result.skipped == 0 && result.spawned.size() <= 1;
  try {
    Writer& writer = Use(attempt.writer);
    writer.used = now;
    Acknowledge(writer, std::min(attempt.acknowledged, attempt.sequence - 1));
    if (attempt.sequence <= writer.last) return;
    for (std::size_t i = 0; i < count; ++i) {
      bytes_ += BytesOfWrite(writer.writes.emplace_back(
          Write{attempt.sequence + i, result.revision - (count - 1 - i), result.added,
                result.spawned.empty() ? Entity() : result.spawned[0], plain ? nullptr : outcome}));
      writer.last = attempt.sequence + i;
    }
    Trim(now);
  } catch (const std::bad_alloc&) {
    horizon_.NoteForgotten(now);
  }
}

void SequenceWindow::Restore(Writer writer) {
  for (const Write& write : writer.writes) bytes_ += BytesOfWrite(write);
  Writer& place = Use(writer.id);
  place = std::move(writer);
}

SequenceWindow::Writer& SequenceWindow::Use(std::uint64_t id) {
  if (!writers_.empty() && writers_.back().id == id) return writers_.back();
  if (const auto found = by_id_.find(id); found != by_id_.end()) {
    writers_.splice(writers_.end(), writers_, found->second);
  } else {
    std::list<Writer> fresh = {{id}};
    by_id_.emplace(id, fresh.begin());
    writers_.splice(writers_.end(), fresh);
    bytes_ += kWriterBytes;
  }
  return writers_.back();
}

void SequenceWindow::Acknowledge(Writer& writer, std::uint64_t sequence) {
  constexpr std::size_t kSpareWrites = 64;
  if (sequence <= writer.acknowledged) return;
  std::vector<Write>& writes = writer.writes;
  const auto end = FirstAfter(writes, sequence);
  for (auto write = FirstAfter(writes, writer.acknowledged); write != end; ++write) {
    bytes_ -= BytesOfWrite(*write) - sizeof(Write);
    write->whole = nullptr;
  }
  writer.acknowledged = sequence;
  // Erasing acknowledged writes moves the rest, so wait until they are half of the list.
  if (end - writes.begin() < writes.end() - end) return;
  bytes_ -= (end - writes.begin()) * sizeof(Write);
  writes.erase(writes.begin(), end);
  if (writes.capacity() > 4 * (writes.size() + kSpareWrites)) writes.shrink_to_fit();
}

void SequenceWindow::Trim(Clock::time_point now) {
  while (now - writers_.front().used > kRepeatWindow) ForgetOldestWriter();
  // The newest write stays whatever its size, as its reply is the likeliest to be lost.
  const std::size_t newest = BytesOfWrite(writers_.back().writes.back());
  if (bytes_ <= max_bytes_ + newest) return;
  const std::size_t enough = max_bytes_ / 4 * 3 + newest;
  ForgetLargeResults(enough);
  while (bytes_ > enough && !writers_.empty()) ForgetOldestWriter();
}

void SequenceWindow::ForgetLargeResults(std::size_t down_to_bytes) {
  constexpr std::size_t kLargeBytes = 1024;
  for (Writer& writer : writers_) {
    for (Write& write : writer.writes) {
      if (bytes_ <= down_to_bytes || &write == &writers_.back().writes.back()) return;
      const std::size_t bytes = BytesOfWrite(write);
      if (bytes < kLargeBytes || !write.whole->failure.ok()) continue;
      Outcome brief{{.revision = write.revision}, write.whole->epoch};
      ForgetRows(brief, "the server had no room to keep its result");
      write.whole = std::make_shared<const Outcome>(std::move(brief));
      bytes_ += BytesOfWrite(write) - bytes;
    }
  }
}

void SequenceWindow::ForgetOldestWriter() {
  const Writer& writer = writers_.front();
  horizon_.NoteForgotten(writer.used);
  bytes_ -= kWriterBytes;
  for (const Write& write : writer.writes) bytes_ -= BytesOfWrite(write);
  by_id_.erase(writer.id);
  writers_.pop_front();
}

}  // namespace orrery::server
