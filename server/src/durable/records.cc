#include "durable/records.h"

#include <array>
#include <chrono>

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/replay.h"

namespace orrery::server {
namespace {

using internal::Decoder;
using internal::Encoder;
using internal::Fail;
using std::chrono::milliseconds;
using Clock = RequestWindow::Clock;

// The first two are only read: they are format 1's.
enum class RecordType : std::uint8_t {
  kOldBatch,
  kOldTick,
  kSettings,
  kFailure,
  kBatch,
  kTick,
  kContents
};

enum class LoggedReply : std::uint8_t { kCountsOnly, kRows, kNotKept };

struct Trailer {
  std::uint64_t revision;
  std::uint64_t digest;
};

// On disk, times are the calendar's, since a steady clock starts anew with the machine.
void PutTime(Clock::time_point time, Encoder& out) {
  const auto since_1970 =
      std::chrono::system_clock::now().time_since_epoch() + (time - Clock::now());
  out.Number(std::max<std::int64_t>(0, std::chrono::ceil<milliseconds>(since_1970).count()));
}

Clock::time_point TakeTime(Decoder& in) {
  constexpr std::uint64_t kYear2200 = 7'258'118'400'000;
  const milliseconds since_1970(static_cast<std::int64_t>(in.Number(kYear2200)));
  return Clock::now() + std::min<Clock::duration>(
                            since_1970 - std::chrono::system_clock::now().time_since_epoch(), {});
}

void PutStatus(const absl::Status& status, Encoder& out) {
  out.Text(status.ok() ? "" : ReasonName(ReasonOf(status)));
  if (!status.ok()) out.Text(internal::MessageOf(status));
}

absl::Status TakeStatus(Decoder& in) {
  const std::string reason = in.Text();
  if (reason.empty()) return absl::OkStatus();
  return internal::MakeError(internal::ParseReason(reason).value_or(Reason::kInternal), in.Text());
}

Encoder Begin(RecordType type, const Attempt& attempt) {
  Encoder out;
  out.bytes.reserve(192);
  out.Number(static_cast<std::uint8_t>(type));
  out.Text(attempt.request_id);
  if (attempt.request_id.empty()) return out;
  out.Fixed(attempt.fingerprint);
  PutTime(Clock::now(), out);
  return out;
}

std::string WithRoomToSeal(Encoder out) {
  out.bytes.reserve(out.bytes.size() + sizeof(Trailer) + sizeof(LoggedReply));
  return std::move(out.bytes);
}

// Only format 1 covers a batch's result.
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

void ForgetRows(Outcome& outcome) {
  for (StatementResult& statement : outcome.result.statements) statement.rows = {};
  outcome.error = internal::MakeError(
      Reason::kResultNotKept,
      internal::Cat("this write was committed as revision ", outcome.result.revision,
                    ", but the server has restarted and no longer has the rows that it gave"));
}

void PutRows(const Table& rows, Encoder& out) {
  out.Number(rows.columns.size());
  for (const Column& column : rows.columns) out.Put(column);
}

void TakeRows(Decoder& in, Table& rows) {
  for (std::uint64_t n = in.Number(); n > 0; --n) rows.columns.push_back(in.TakeColumn());
}

// A replay works out all of an outcome but this.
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

void TakeReply(Decoder& in, Outcome& outcome) {
  const LoggedReply form = in.Choice(LoggedReply::kNotKept);
  const auto take = [&] {
    outcome.error = TakeStatus(in);
    outcome.result.statements.resize(in.Number(kMaxLoggedReplyBytes));
    for (StatementResult& statement : outcome.result.statements) {
      statement.revision = outcome.result.revision;
      TakeRows(in, statement.rows);
    }
  };
  if (form == LoggedReply::kNotKept || (form == LoggedReply::kRows && !internal::Catch(take).ok()))
    ForgetRows(outcome);
}

// Runs the command of a batch's or a tick's record.
Outcome Rerun(RecordType type, Decoder& in, Image& image) {
  const bool old = type < RecordType::kBatch;
  const auto semantics =
      old ? internal::Semantics::kFormat1 : in.Choice(internal::Semantics::kCurrent);
  Outcome outcome{.result = {}, .epoch = image.epoch};
  bool lacks_rows = false;
  if (type == RecordType::kTick || type == RecordType::kOldTick) {
    const auto dt = in.Fixed<double>();
    lacks_rows = old && !in.Text().empty();
    if (lacks_rows) in.TakeParameters();
    internal::ReplayTick(image.world, dt, semantics);
    outcome.result.revision = image.world.Revision();
  } else {
    internal::ReplayedBatch batch = internal::ReplayBatch(image.world, in.TakeProgram(), semantics);
    outcome.result = std::move(batch.result);
    lacks_rows = batch.lacks_rows;
  }
  if (old && lacks_rows) ForgetRows(outcome);
  return outcome;
}

void TakeSettings(Decoder& in, Image& image) {
  const auto epoch = in.Fixed<std::uint64_t>();
  // Requests of the earlier epoch may have been lost.
  if (std::exchange(image.epoch, epoch) != epoch) image.window.set_horizon(Clock::now());
  image.relaxed = in.Flag();
  image.pace.reset();
  if (in.Flag()) image.pace = Pace{in.Fixed<double>(), in.Fixed<double>()};
}

}  // namespace

std::string BatchRecord(const Attempt& attempt, const internal::Program& program) {
  Encoder out = Begin(RecordType::kBatch, attempt);
  out.Number(static_cast<std::uint8_t>(internal::Semantics::kCurrent));
  out.Put(program);
  return WithRoomToSeal(std::move(out));
}

std::string TickRecord(const Attempt& attempt, double dt) {
  Encoder out = Begin(RecordType::kTick, attempt);
  out.Number(static_cast<std::uint8_t>(internal::Semantics::kCurrent));
  out.Fixed(dt);
  return WithRoomToSeal(std::move(out));
}

void Seal(std::string& record, const Attempt& attempt, const World& world,
          const Outcome* outcome) noexcept {
  const Trailer trailer = TrailerOf(world);
  record.append(reinterpret_cast<const char*>(&trailer), sizeof(trailer));
  if (attempt.request_id.empty()) return;
  const std::size_t form = record.size();
  record += static_cast<char>(LoggedReply::kNotKept);
  if (outcome == nullptr) return;
  try {
    Encoder reply;
    const LoggedReply kept = PutReply(*outcome, reply);
    record += reply.bytes;
    record[form] = static_cast<char>(kept);
  } catch (const std::bad_alloc&) {
    // The commit must be logged all the same.
  }
}

std::string ContentsRecord(internal::ContentSlice slice, std::uint64_t digest) {
  Encoder out;
  out.Number(static_cast<std::uint8_t>(RecordType::kContents));
  out.Number(slice.index);
  out.Number(slice.count);
  out.Fixed(digest);
  return std::move(out.bytes);
}

std::string FailureRecord(const Attempt& attempt, const absl::Status& failure) {
  Encoder out = Begin(RecordType::kFailure, attempt);
  PutStatus(failure, out);
  return std::move(out.bytes);
}

std::string SettingsRecord(const Image& image) {
  Encoder out;
  out.Number(static_cast<std::uint8_t>(RecordType::kSettings));
  out.Fixed(image.epoch);
  out.Number(image.relaxed);
  out.Number(image.pace.has_value());
  if (image.pace.has_value()) out.Fixed(*image.pace);
  return std::move(out.bytes);
}

Values Replay(std::string_view record, Image& image) {
  Decoder in(record);
  const RecordType type = in.Choice(RecordType::kContents);
  if (type == RecordType::kContents) {
    const internal::ContentSlice slice{in.Number(), in.Number()};
    if (slice.index >= slice.count) Fail(Reason::kDataLoss, "a digest is of no part of the world");
    if (in.Fixed<std::uint64_t>() != internal::DigestContents(image.world, slice).value)
      return Values::kDifferent;
    return slice.count == 1 ? Values::kSame : Values::kUnchecked;
  }
  if (type == RecordType::kSettings) {
    TakeSettings(in, image);
    return Values::kUnchecked;
  }

  RequestWindow::Request request{in.Text(RequestWindow::kMaxIdBytes)};
  if (!request.id.empty()) {
    request.fingerprint = in.Fixed<std::uint64_t>();
    request.time = TakeTime(in);
  }
  if (type == RecordType::kFailure) {
    request.failure = TakeStatus(in);
    image.window.Remember(std::move(request));
    return Values::kUnchecked;
  }

  const std::uint64_t before = image.world.Revision();
  const absl::Status replayed =
      internal::CatchUnlessStopped([&] { request.outcome = Rerun(type, in, image); });
  if (!replayed.ok())
    Fail(Reason::kDataLoss, "the commit after revision ", before,
         " can't be replayed: ", replayed.message());
  const auto logged = in.Fixed<Trailer>();
  const Trailer now =
      TrailerOf(image.world, type == RecordType::kOldBatch ? &request.outcome.result : nullptr);
  if (logged.revision != now.revision || logged.digest != now.digest) {
    Fail(Reason::kDataLoss, "replaying the commit after revision ", before,
         " gives another outcome than it first did");
  }
  if (request.id.empty()) return Values::kUnchecked;
  if (type >= RecordType::kBatch) TakeReply(in, request.outcome);
  image.window.Remember(std::move(request));
  return Values::kUnchecked;
}

Notes::Notes(const Image& image, std::uint64_t sequence)
    : sequence(sequence), settings(SettingsRecord(image)), window(image.window.contents()) {}

std::vector<std::string> Notes::Encode() const {
  Encoder first;
  first.Number(sequence);
  PutTime(window.horizon, first);
  std::vector<std::string> notes = {first.bytes + settings};
  for (const auto& request : window.requests) notes.push_back(EncodeRequest(*request));
  return notes;
}

void ReadNote(std::string_view note, Image& image, std::optional<std::uint64_t>& sequence) {
  if (sequence.has_value()) return image.window.Remember(DecodeRequest(note));
  Decoder in(note);
  sequence = in.Number();
  const Clock::time_point horizon = TakeTime(in);
  in.Choice(RecordType::kSettings);
  TakeSettings(in, image);
  image.window.set_horizon(horizon);
}

std::string EncodeRequest(const RequestWindow::Request& request) {
  const Outcome& outcome = request.outcome;
  Encoder out;
  out.Text(request.id);
  out.Fixed(request.fingerprint);
  PutTime(request.time, out);
  out.Fixed(outcome.epoch);
  PutStatus(request.failure, out);
  PutStatus(outcome.error, out);
  for (const std::uint64_t number :
       {outcome.result.revision, outcome.result.added, outcome.result.skipped})
    out.Number(number);
  out.Put(outcome.result.spawned);
  out.Number(outcome.result.statements.size());
  for (const StatementResult& statement : outcome.result.statements) {
    out.Number(statement.touched);
    out.Put(statement.spawned);
    PutRows(statement.rows, out);
  }
  return std::move(out.bytes);
}

RequestWindow::Request DecodeRequest(std::string_view bytes) {
  Decoder in(bytes);
  RequestWindow::Request request{in.Text(RequestWindow::kMaxIdBytes), in.Fixed<std::uint64_t>(),
                                 TakeTime(in)};
  Outcome& outcome = request.outcome;
  outcome.epoch = in.Fixed<std::uint64_t>();
  request.failure = TakeStatus(in);
  outcome.error = TakeStatus(in);
  outcome.result = {.revision = in.Number(), .added = in.Number(), .skipped = in.Number()};
  outcome.result.spawned = in.TakeEntities();
  // A result may have a column that no component could, such as a very long array.
  const absl::Status read = internal::Catch([&] {
    for (std::uint64_t n = in.Number(); n > 0; --n) {
      StatementResult& statement = outcome.result.statements.emplace_back();
      statement.revision = outcome.result.revision;
      statement.touched = in.Number();
      statement.spawned = in.TakeEntities();
      TakeRows(in, statement.rows);
    }
  });
  if (!read.ok()) ForgetRows(outcome);
  return request;
}

}  // namespace orrery::server
