// Packed rows as Records.

#include "orrery/batch.h"
#include "orrery/internal/scan.h"

namespace orrery::internal {
namespace {

// Unlike ==, this treats NaN as equal to itself, and 0.0 as different from -0.0.
bool SameFields(const Record& a, const Record& b) {
  const auto same = [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.ToString() == y.second.ToString();
  };
  return std::equal(a.fields.begin(), a.fields.end(), b.fields.begin(), b.fields.end(), same);
}

}  // namespace

Record ComponentRows::RecordAt(std::size_t row) const {
  Record record{.id = id, .name = name};
  for (const Column& column : columns) record.fields.emplace(column.name, column[row]);
  return record;
}

ScanSpec RecordScan(const Filter& filter, const std::vector<ComponentId>& ids) {
  ScanSpec spec{filter, {}};
  for (const ComponentId id : ids) spec.components.push_back({{.id = id}});
  return spec;
}

void VisitRecords(const RowChunk& chunk, const RecordVisitor& fn, Batch& changes) {
  for (std::size_t row = 0; row < chunk.entities.size(); ++row) {
    std::vector<Record> before;
    before.reserve(chunk.components.size());
    for (const ComponentRows& rows : chunk.components) before.push_back(rows.RecordAt(row));
    std::vector<Record> after = before;
    fn(chunk.entities[row], after);
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (!SameFields(before[i], after[i])) changes.Set(chunk.entities[row], after[i]);
    }
  }
}

}  // namespace orrery::internal
