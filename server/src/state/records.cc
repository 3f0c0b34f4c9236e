#include "state/records.h"

#include <array>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "state/stored_fields.h"

namespace orrery::server {
namespace {

using internal::Decoder;
using internal::Encoder;
using internal::Fail;

enum class LoggedReply : std::uint8_t { kCountsOnly, kRows, kNotKept };

struct Trailer {
  std::uint64_t revision;
  std::uint64_t digest;
};

// Only format 1 includes a batch's result in the digest.
Trailer TrailerOf(const World& world, const BatchResult* result = nullptr) {
  std::uint64_t digest = internal::DigestCounters(world);
  const auto add = [&](const auto& list) {
    digest = internal::Checksum(
        {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(list[0])}, digest);
  };
  if (result != nullptr) {
    add(std::array{result->added, result->skipped});
    add(result->spawned);
    for (const StatementResult& statement : result->statements) {
      add(std::array{statement.touched});
      add(statement.spawned);
    }
  }
  return {world.Revision(), digest};
}

// Also reserves room for the rest of a record whose action takes `more_bytes`.
void BeginRecord(RecordType type, const Attempt& attempt, std::size_t more_bytes, Encoder& out) {
  constexpr std::size_t kMostOtherBytes = 72;
  out.bytes.reserve(kMostOtherBytes + attempt.request_id.size() + more_bytes);
  out.Number(static_cast<std::uint8_t>(type));
  out.Text(attempt.request_id);
  if (!attempt.request_id.empty()) {
    out.Fixed(attempt.fingerprint);
    PutTime(Clock::now(), out);
  } else if (out.Number(attempt.sequence); attempt.sequence != 0) {
    out.Fixed(attempt.writer);
    out.Number(attempt.sequence - std::min(attempt.acknowledged, attempt.sequence));
  }
  if (type != RecordType::kFailure)
    out.Number(static_cast<std::uint8_t>(internal::Semantics::kCurrent));
}

void TakeAttempt(Decoder& in, bool is_old, Attempt& attempt, Clock::time_point& time) {
  attempt.request_id = in.TextView();
  if (!attempt.request_id.empty()) {
    attempt.fingerprint = in.Fixed<std::uint64_t>();
    time = TakeTime(in);
  } else if (!is_old && (attempt.sequence = in.Number()) != 0) {
    attempt.writer = in.Fixed<std::uint64_t>();
    attempt.acknowledged = attempt.sequence - in.Number(attempt.sequence);
  }
}

// An upper bound on the facts' size in a record.
std::size_t BytesOf(const internal::OutsideFacts& facts) {
  return 16 + (facts.caller.has_value() ? facts.caller->size() : 0);
}

void PutFacts(const Command::Write& write, Encoder& out) {
  out.Number(write.facts->now.value());
  out.Text(write.facts->caller.value_or(""));
  out.Number(static_cast<std::uint8_t>(write.presence_change));
}

void TakeFacts(Decoder& in, internal::OutsideFacts& facts, Command::Write& write) {
  facts.now = static_cast<std::int64_t>(in.Number(INT64_MAX));
  if (std::string caller = in.Text(); !caller.empty()) facts.caller = std::move(caller);
  write.facts = &facts;
  write.presence_change = in.Choice(facts.caller.has_value() ? Command::PresenceChange::kDeparture
                                                             : Command::PresenceChange::kNone);
}

// Logs the rows and the error. A replay recomputes the rest of the outcome.
LoggedReply PutReply(const Outcome& outcome, Encoder& out) {
  std::size_t bytes = 0;
  for (const StatementResult& statement : outcome.result.statements) {
    for (const Column& column : statement.rows.columns)
      bytes += 1 + column.name.size() + internal::BytesOf(column);
  }
  if (bytes == 0 && outcome.error.ok()) return LoggedReply::kCountsOnly;
  if (bytes + outcome.result.statements.size() > kMaxLoggedReplyBytes) return LoggedReply::kNotKept;
  PutStatus(outcome.error, out);
  out.Number(outcome.result.statements.size());
  for (const StatementResult& statement : outcome.result.statements) PutRows(statement.rows, out);
  return LoggedReply::kRows;
}

void TakeReply(LoggedReply form, Decoder& in, Outcome& outcome) {
  const auto take = [&] {
    outcome.error = TakeStatus(in);
    outcome.result.statements.resize(in.Number(kMaxLoggedReplyBytes));
    for (StatementResult& statement : outcome.result.statements) {
      statement.revision = outcome.result.revision;
      TakeRows(in, statement.rows);
    }
  };
  outcome.error = absl::OkStatus();
  if (form == LoggedReply::kNotKept || (form == LoggedReply::kRows && !internal::Catch(take).ok()))
    ForgetRows(outcome, kRowsWereNotLogged);
}

}  // namespace

std::string RecordOf(const Command& command, std::string buffer) {
  Encoder out{std::move(buffer)};
  out.bytes.clear();
  if (const auto* write = std::get_if<Command::Write>(&command.action)) {
    const internal::OutsideFacts* facts = write->facts;
    BeginRecord(facts != nullptr      ? RecordType::kStatements
                : command.is_series() ? RecordType::kSeries
                                      : RecordType::kBatch,
                command.attempt,
                (write->spare != nullptr ? 0 : write->packed.size()) +
                    (facts != nullptr ? BytesOf(*facts) : 0),
                out);
    if (facts != nullptr) PutFacts(*write, out);
    if (write->spare == nullptr) {
      out.Text(write->packed);
    } else if (write->spare->size() == write->packed.size()) {
      out.Number(write->packed.size());
    }
  } else if (const auto* tick = std::get_if<Command::Tick>(&command.action)) {
    BeginRecord(RecordType::kTick, command.attempt, sizeof(tick->dt), out);
    out.Fixed(tick->dt);
  } else if (const auto* failure = std::get_if<Command::Failure>(&command.action)) {
    BeginRecord(RecordType::kFailure, command.attempt, 0, out);
    PutStatus(failure->status, out);
  } else {
    out.Number(static_cast<std::uint8_t>(RecordType::kSettings));
    PutSettings(std::get<Settings>(command.action), out);
  }
  return std::move(out.bytes);
}

void FinishRecord(std::string& record, const Attempt& attempt, const World& world,
                  const Outcome& outcome) noexcept {
  const Trailer trailer = TrailerOf(world);
  record.append(reinterpret_cast<const char*>(&trailer), sizeof(trailer));
  if (!attempt.identified()) return;
  if (outcome.result.statements.empty() && outcome.error.ok())
    return record.push_back(static_cast<char>(LoggedReply::kCountsOnly));
  const std::size_t form = record.size();
  record += static_cast<char>(LoggedReply::kNotKept);
  try {
    Encoder reply;
    const LoggedReply kept = PutReply(outcome, reply);
    record += reply.bytes;
    record[form] = static_cast<char>(kept);
  } catch (const std::bad_alloc&) {
    // The commit must be logged even without its reply.
  }
}

std::string LayoutRecord(const codec::StructLayout& layout) {
  Encoder out;
  out.Number(static_cast<std::uint8_t>(RecordType::kLayout));
  out.Fixed(layout.number);
  out.Text(layout.bytes);
  return std::move(out.bytes);
}

std::string ContentsRecord(internal::ContentSlice slice, std::uint64_t digest) {
  Encoder out;
  out.Number(static_cast<std::uint8_t>(RecordType::kContents));
  out.Number(slice.index);
  out.Number(slice.count);
  out.Fixed(digest);
  return std::move(out.bytes);
}

Replayer::Values Replayer::Replay(std::string_view record) {
  Decoder in(record);
  const RecordType type = in.Choice(RecordType::kStatements);
  if (type == RecordType::kContents) return CheckContents(in);
  if (type == RecordType::kLayout) {
    const auto number = in.Fixed<std::uint64_t>();
    layouts_.insert_or_assign(number, codec::StructLayout::Unpack(number, in.Text()));
    return Values::kUnchecked;
  }
  if (type == RecordType::kSettings) {
    machine_.Apply({TakeSettings(in)});
    return Values::kUnchecked;
  }

  const bool is_old = type == RecordType::kOldBatch || type == RecordType::kOldTick;
  Command command{.action = Command::Write{&batch_}, .logged = internal::Semantics::kCurrent};
  TakeAttempt(in, is_old, command.attempt, command.time);
  if (type == RecordType::kFailure) {
    command.action = Command::Failure{TakeStatus(in)};
    machine_.Apply(command);
    return Values::kUnchecked;
  }
  command.logged =
      is_old ? internal::Semantics::kFormat1 : in.Choice(internal::Semantics::kCurrent);
  bool had_select = false;
  internal::OutsideFacts facts;
  if (type == RecordType::kStatements)
    TakeFacts(in, facts, std::get<Command::Write>(command.action));
  if (type == RecordType::kBatch || type == RecordType::kSeries ||
      type == RecordType::kStatements) {
    TakeBatch(in);
    internal::Program& program = internal::ProgramOf(batch_);
    program.series = type == RecordType::kSeries;
    if (program.series && (program.steps.size() != 1 || program.steps[0].op != internal::Op::kSet))
      Fail(Reason::kDataLoss, "a series is not one Set");
  } else if (type == RecordType::kOldBatch) {
    internal::ProgramOf(batch_) = in.TakeProgram();
  } else {
    command.action = Command::Tick{in.Fixed<double>()};
    had_select = is_old && !in.TextView().empty();
    if (had_select) in.TakeParameters();
  }
  Commit(command, in, is_old, had_select);
  return Values::kUnchecked;
}

Replayer::Values Replayer::CheckContents(Decoder& in) const {
  const internal::ContentSlice slice{in.Number(), in.Number()};
  if (slice.index >= slice.count) Fail(Reason::kDataLoss, "a digest is of no part of the world");
  if (in.Fixed<std::uint64_t>() != internal::DigestContents(machine_.world(), slice).value)
    return Values::kDifferent;
  return slice.count == 1 ? Values::kSame : Values::kUnchecked;
}

void Replayer::TakeBatch(Decoder& in) {
  const auto look_up = [&](std::uint64_t number) {
    const auto found = layouts_.find(number);
    return found == layouts_.end() ? nullptr : &found->second;
  };
  codec::UnpackCommand(in.TextView(), look_up, internal::ProgramOf(batch_),
                       codec::LargeColumns::kLeavePacked);
}

void Replayer::Commit(const Command& command, Decoder& in, bool is_old, bool had_select) {
  const std::uint64_t before = machine_.world().Revision();
  const auto logged = in.Fixed<Trailer>();
  const bool has_reply = !is_old && command.attempt.identified();
  const LoggedReply form = has_reply    ? in.Choice(LoggedReply::kNotKept)
                           : had_select ? LoggedReply::kNotKept
                                        : LoggedReply::kCountsOnly;
  const OutcomePtr outcome = machine_.Apply(command, {}, [&](Outcome& made) {
    if (has_reply || had_select) TakeReply(form, in, made);
  });
  if (const absl::Status& failure = outcome->failure; !failure.ok()) {
    // A lack of time or memory says nothing about the record.
    internal::CheckInterrupt();
    if (ReasonOf(failure) == Reason::kOutOfMemory) internal::Throw(failure);
    Fail(Reason::kDataLoss, "the commit after revision ", before,
         " can't be replayed: ", failure.message());
  }
  const bool covers_result = is_old && std::holds_alternative<Command::Write>(command.action);
  const Trailer now = TrailerOf(machine_.world(), covers_result ? &outcome->result : nullptr);
  if (logged.revision != now.revision || logged.digest != now.digest) {
    Fail(Reason::kDataLoss, "replaying the commit after revision ", before,
         " gives another outcome than it first did");
  }
}

}  // namespace orrery::server
