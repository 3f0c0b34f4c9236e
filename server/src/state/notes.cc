#include "state/notes.h"

#include "orrery/internal/failure.h"
#include "state/stored_fields.h"

namespace orrery::server {
namespace {

void PutOutcome(const Outcome& outcome, internal::Encoder& out) {
  out.Fixed(outcome.epoch);
  PutStatus(outcome.failure, out);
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
  for (const StatementResult& statement : outcome.result.statements) {
    out.Number(statement.cascaded);
    out.Number(statement.warnings.size());
    for (const StatementWarning& warning : statement.warnings) {
      out.Text(warning.code);
      out.Text(warning.message);
    }
  }
}

// The outcome must be the last thing in `in`.
OutcomePtr TakeOutcome(internal::Decoder& in) {
  Outcome outcome{.epoch = in.Fixed<std::uint64_t>(), .failure = TakeStatus(in)};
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
    for (StatementResult& statement : outcome.result.statements) {
      if (in.AtEnd()) break;  // As in format 1.
      statement.cascaded = in.Number();
      for (std::uint64_t n = in.Number(); n > 0; --n) {
        in.Charge(sizeof(StatementWarning));
        statement.warnings.push_back({in.Text(), in.Text()});
      }
    }
  });
  if (!read.ok()) ForgetRows(outcome, kRowsWereNotLogged);
  return std::make_shared<const Outcome>(std::move(outcome));
}

void PutWriter(const SequenceWindow::Writer& writer, internal::Encoder& out) {
  out.Fixed(writer.id);
  PutTime(writer.used, out);
  out.Number(writer.acknowledged);
  out.Number(writer.last);
  out.Number(writer.writes.size());
  for (const SequenceWindow::Write& write : writer.writes) {
    out.Number(write.sequence);
    out.Number(write.revision);
    out.Number(write.added);
    out.Fixed(write.spawned);
    internal::Encoder whole;
    if (write.whole != nullptr) PutOutcome(*write.whole, whole);
    out.Text(whole.bytes);
  }
}

SequenceWindow::Writer TakeWriter(internal::Decoder& in) {
  SequenceWindow::Writer writer{in.Fixed<std::uint64_t>(), TakeTime(in), in.Number(), in.Number()};
  for (std::uint64_t n = in.Number(); n > 0; --n) {
    SequenceWindow::Write write{in.Number(), in.Number(), in.Number(), in.Fixed<Entity>()};
    if (internal::Decoder whole(in.TextView()); !whole.AtEnd()) write.whole = TakeOutcome(whole);
    writer.writes.push_back(std::move(write));
  }
  return writer;
}

}  // namespace

CheckpointNotes::CheckpointNotes(const StateMachine& machine, std::uint64_t sequence)
    : sequence_(sequence),
      settings_(machine.settings()),
      requests_horizon_(machine.requests().horizon()),
      requests_(machine.requests().Requests()),
      writers_horizon_(machine.sequences().horizon()),
      writers_(machine.sequences().writers()),
      present_(machine.present()) {}

std::vector<std::string> CheckpointNotes::Encode() const {
  internal::Encoder first;
  first.Number(sequence_);
  PutTime(requests_horizon_.time(), first);
  first.Number(static_cast<std::uint8_t>(RecordType::kSettings));
  PutSettings(settings_, first);
  PutTime(writers_horizon_.time(), first);
  first.Number(present_.size());
  for (const std::string& subject : present_) first.Text(subject);
  for (const SequenceWindow::Writer& writer : writers_) PutWriter(writer, first);
  std::vector<std::string> notes;
  notes.push_back(std::move(first.bytes));
  for (const RequestWindow::RequestPtr& request : requests_)
    notes.push_back(EncodeRequest(*request));
  return notes;
}

void ReadNote(std::string_view note, StateMachine& machine,
              std::optional<std::uint64_t>& sequence) {
  if (sequence.has_value()) return machine.requests().Remember(DecodeRequest(note));
  internal::Decoder in(note);
  sequence = in.Number();
  const Clock::time_point horizon = TakeTime(in);
  in.Choice(RecordType::kSettings);
  machine.Apply({TakeSettings(in)});
  machine.requests().horizon().set_time(horizon);
  // In format 1, the note ends here.
  machine.sequences().horizon().set_time(in.AtEnd() ? horizon : TakeTime(in));
  for (std::uint64_t n = in.AtEnd() ? 0 : in.Number(); n > 0; --n)
    machine.present().insert(in.Text());
  while (!in.AtEnd()) machine.sequences().Restore(TakeWriter(in));
}

std::string EncodeRequest(const RequestWindow::Request& request) {
  internal::Encoder out;
  out.Text(request.id);
  out.Fixed(request.fingerprint);
  PutTime(request.time, out);
  PutOutcome(*request.outcome, out);
  return std::move(out.bytes);
}

RequestWindow::Request DecodeRequest(std::string_view bytes) {
  internal::Decoder in(bytes);
  return {in.Text(RequestWindow::kMaxIdBytes), in.Fixed<std::uint64_t>(), TakeTime(in),
          TakeOutcome(in)};
}

}  // namespace orrery::server
