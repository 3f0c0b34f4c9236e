#include "open_world.h"

#include <algorithm>

#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {

void OpenWorld::MarkSeen(const Layout& type) {
  const std::scoped_lock lock(mutex_);
  types_.emplace(type.schema.name, &type);
}

bool OpenWorld::HasSeen(const Layout& type) {
  const std::scoped_lock lock(mutex_);
  const auto found = types_.find(type.schema.name);
  if (found != types_.end() && found->second->key != type.key) RefuseNamesake(*found->second, type);
  return found != types_.end();
}

OpenWorld::Outgoing OpenWorld::Encode(const Batch& batch) const {
  const Program& program = ProgramOf(batch);
  Outgoing outgoing;
  for (v1::ApplyRequest& part : codec::Encode(program, seen_)) {
    outgoing.parts.emplace_back().mutable_apply()->Swap(&part);
  }
  Address(outgoing.parts.front().mutable_apply())
      .mutable_retry()
      ->set_request_id(codec::Utf8(program.request_id, "the request id"));
  std::vector<const Layout*>& types = outgoing.types;
  for (const Step& step : program.steps) {
    if (step.op == Op::kSpawn) outgoing.spawns += step.rows;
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
  if (program.dry_run) types.clear();
  return outgoing;
}

absl::StatusOr<BatchResult> OpenWorld::FinishWrite(Line& line,
                                                   const std::vector<const Layout*>& types,
                                                   const Stop& stop, std::size_t spawns) {
  BatchResult result;
  const auto take = [&](v1::Reply& reply) {
    Note(reply.write().header());
    return Catch([&] {
      result.spawned.reserve(spawns);
      codec::Decode(*reply.mutable_write(), result);
    });
  };
  if (absl::Status status = line.Pop(stop, {take, [&] { result = {}; }}); !status.ok())
    return status;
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
