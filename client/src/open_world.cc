#include "open_world.h"

#include <algorithm>

#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {

namespace {

// Fails if two have one name.
std::vector<const Layout*> TypesWrittenBy(const Program& program) {
  std::vector<const Layout*> types;
  for (const Step& step : program.steps) {
    for (const StepValues& values : step.values) {
      const Layout* type = values.key.type;
      if (type == nullptr) continue;
      const auto same_name = std::find_if(types.begin(), types.end(), [&](const Layout* other) {
        return other == type || other->schema.name == type->schema.name;
      });
      if (same_name == types.end()) {
        types.push_back(type);
      } else if ((*same_name)->key != type->key) {
        RefuseNamesake(**same_name, *type);
      }
    }
  }
  return types;
}

}  // namespace

void OpenWorld::MarkSeen(const Layout& type) {
  const MutexLock lock(mutex_);
  types_.emplace(type.schema.name, &type);
}

bool OpenWorld::HasSeen(const Layout& type) {
  const MutexLock lock(mutex_);
  const auto found = types_.find(type.schema.name);
  if (found != types_.end() && found->second->key != type.key) RefuseNamesake(*found->second, type);
  return found != types_.end();
}

codec::SentType OpenWorld::LookUp(const Layout& type) {
  std::optional<codec::SentType> sent;
  {
    const MutexLock lock(mutex_);
    if (const auto found = sent_.find(&type); found != sent_.end()) sent = found->second;
  }
  if (sent.has_value() && sent->seen) return *sent;
  sent = {sent.has_value() ? sent->layout : connection_->multiplexer().NameLayout(type),
          HasSeen(type)};
  const MutexLock lock(mutex_);
  return sent_[&type] = *sent;
}

OpenWorld::Outgoing OpenWorld::Encode(const Batch& batch) {
  constexpr std::size_t kUsualBytes = 64;
  constexpr std::size_t kMostBytesInRun = 64 << 10;
  const Program& program = ProgramOf(batch);
  bool all_seen = true;
  const auto look_up = [&](const Layout& type) {
    const codec::SentType sent = LookUp(type);
    all_seen &= sent.seen;
    return sent;
  };
  Encoder command;
  command.bytes.reserve(kUsualBytes);
  codec::PackCommand(program, look_up, command);

  Outgoing outgoing;
  if (command.bytes.size() <= kMostBytesInRun && program.request_id.empty() &&
      !program.if_unchanged.has_value()) {
    outgoing.command = std::move(command.bytes);
  } else {
    outgoing.parts = PartsOf(program, command.bytes);
  }
  for (const Step& step : program.steps) outgoing.spawns += step.op == Op::kSpawn ? step.rows : 0;
  if (!all_seen) outgoing.types = TypesWrittenBy(program);
  if (program.dry_run) outgoing.types.clear();
  return outgoing;
}

std::vector<v1::Call> OpenWorld::PartsOf(const Program& program, std::string_view command) const {
  std::vector<v1::Call> parts;
  for (std::size_t at = 0; at < command.size(); at += kChunkBytes) {
    const std::string_view piece = command.substr(at, kChunkBytes);
    v1::CommitRequest& part = *parts.emplace_back().mutable_commit();
    internal::Encoder length;
    if (at == 0) length.Number(command.size());
    part.mutable_commands()->reserve(length.bytes.size() + piece.size());
    part.mutable_commands()->append(length.bytes).append(piece);
    part.set_more(at + piece.size() < command.size());
  }
  v1::CommitRequest& first = Address(parts.front().mutable_commit());
  first.set_count(1);
  first.mutable_retry()->set_request_id(codec::Utf8(program.request_id, "the request id"));
  if (program.if_unchanged.has_value())
    codec::Encode(*program.if_unchanged, seen_, *first.mutable_if_unchanged());
  return parts;
}

void OpenWorld::Outgoing::PushTo(CallPipeline& pipeline) {
  parts.empty() ? pipeline.PushCommand(std::move(command)) : pipeline.Push(std::move(parts));
}

absl::StatusOr<BatchResult> OpenWorld::FinishWrite(CallPipeline& pipeline,
                                                   const std::vector<const Layout*>& types,
                                                   const Stop& stop, std::size_t spawns) {
  absl::StatusOr<BatchResult> result = pipeline.PopWrite(stop, spawns);
  if (const std::uint64_t revision = pipeline.last_revision(); result.ok() || revision != 0)
    revision_.store(revision, std::memory_order_relaxed);
  if (!result.ok()) return result;
  for (const Layout* type : types) MarkSeen(*type);
  return result;
}

Projection ProjectionOf(const Layout& type) {
  return {.key = {.type = &type, .may_be_unknown = true}, .fields = type.schema.fields};
}

void FillStructs(const Layout& type, const std::vector<Column>& columns, std::size_t count,
                 std::byte* structs) {
  const auto matches = [&](const Column& column, const Field& field) {
    return column.type == field.type && column.rows == count;
  };
  if (!std::equal(columns.begin(), columns.end(), type.schema.fields.begin(),
                  type.schema.fields.end(), matches)) {
    Fail(Reason::kInternal, "the server sent other fields of ", type.schema.name,
         " than were asked for");
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    ScatterField(columns[i], 0, count, structs + type.offsets[i], type.size);
  }
}

}  // namespace orrery::internal
