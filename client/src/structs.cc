#include "structs.h"

#include <algorithm>

#include "orrery/internal/fields.h"

namespace orrery::internal {

void Structs::Load(const ComponentRows& rows, std::size_t count) {
  // Members that are not fields must be fresh for each entity.
  page_ = Page::ForRows(Unowned(*type_), count);
  if (rows.id == ComponentId::kNone || type_->size == 0) return;
  std::size_t field_bytes = 0;
  for (const Field& field : type_->schema.fields)
    field_bytes += SizeOf(field.type.scalar) * field.type.elements();
  if (type_->lifecycle != nullptr || field_bytes != type_->size) {
    type_->construct != nullptr ? page_.ConstructIn(*type_, 0)
                                : page_.CopyIn(*type_, 0, Page::Blank(Unowned(*type_)).data(), 1);
    page_.FillIn(*type_, 1, page_.data(), count - 1);
  }
  FillStructs(*type_, rows.columns, count, page_.data());
}

void Structs::AddChanges(const ComponentRows& read, const std::vector<Entity>& entities,
                         Batch& changes) const {
  const std::size_t count = entities.size();
  std::vector<Column> now = CopyRows(read.columns, 0, 0);
  std::vector<Column> changed = now;
  for (std::size_t i = 0; i < now.size(); ++i) {
    GatherField(page_.data() + type_->offsets[i], type_->size, count, now[i]);
  }
  const auto differs = [&](std::size_t row) {
    return !std::equal(now.begin(), now.end(), read.columns.begin(),
                       [&](const Column& a, const Column& b) { return SameCell(a, row, b, row); });
  };
  Step step{.op = Op::kSet};
  for (std::size_t first = 0, end = 0; first < count; first = end + 1) {
    for (end = first; end < count && differs(end); ++end) step.entities.push_back(entities[end]);
    for (std::size_t i = 0; i < now.size(); ++i) AppendRows(now[i], first, end - first, changed[i]);
  }
  step.rows = step.entities.size();
  step.values.push_back({{.id = read.id}, std::move(changed)});
  if (step.rows > 0) ProgramOf(changes).steps.push_back(std::move(step));
}

void VisitRuns(const RowChunk& chunk, const std::vector<Structs>& structs,
               absl::FunctionRef<void(const StructRun&)> visit) {
  std::vector<void*> columns(structs.size());
  for (std::size_t first = 0, end = 0; first < chunk.entities.size(); first = end) {
    end = chunk.entities.size();
    for (std::size_t i = 0; i < structs.size(); ++i) {
      const ComponentRows& rows = chunk.components[i];
      columns[i] = rows.Has(first) ? structs[i].At(first) : nullptr;
      if (!rows.absent.empty())
        end = std::min(end, rows.absent.find_first_not_of(rows.absent[first], first));
    }
    visit({RowLimit{end - first}, columns.data(), chunk.entities.data() + first});
  }
}

}  // namespace orrery::internal
