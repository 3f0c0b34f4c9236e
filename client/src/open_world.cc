#include "open_world.h"

#include <algorithm>

#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {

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
