#include "orrery/internal/result_copy.h"

#include <numeric>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {

void ResultCopy::Apply(WatchUpdate update) {
  if (update.of_events)
    Fail(Reason::kInvalidStatement,
         "events are no result that could be copied; follow them with Watch");
  revision_ = update.revision;
  if (update.empty()) return;
  if (update.reset) {
    rows_ = std::make_shared<const Table>(std::move(update.enter));
    places_.clear();
    return;
  }
  const auto ids_of = [](const Table& table) {
    return table.empty() ? std::span<const Entity>() : table["id"].Values<Entity>();
  };
  const std::span<const Entity> old_ids = ids_of(*rows_);
  const auto old_size = static_cast<std::uint32_t>(old_ids.size());
  if (places_.empty()) {
    for (std::uint32_t row = 0; row < old_size; ++row) places_.emplace(old_ids[row], row);
  }
  const auto place_of = [&](Entity entity) {
    const auto found = places_.find(entity);
    if (found == places_.end())
      Fail(Reason::kInternal, "a watch told of ", entity.ToString(), ", which it never sent");
    return found;
  };

  for (const Table& patch : update.patches) {
    Table whole{CopyRows(rows_->columns, 0, 0)};
    auto given = patch.columns.begin();
    for (std::size_t i = 0; i < whole.columns.size(); ++i) {
      Column& column = whole.columns[i];
      if (given != patch.columns.end() && given->name == column.name &&
          given->type == column.type) {
        column = *given++;
        continue;
      }
      for (const Entity entity : ids_of(patch))
        AppendRows(rows_->columns[i], place_of(entity)->second, 1, column);
    }
    AppendTable(std::move(whole), update.change);
  }

  // `sources` maps each row of the new table to a row of the old table or, from `old_size` on, to a
  // row of `fresh`.
  const std::size_t changes = update.change.size();
  Table fresh{CopyRows(rows_->columns, 0, 0)};
  for (Table* part : {&update.change, &update.enter}) {
    if (!part->empty()) AppendTable(std::move(*part), fresh);
  }
  const std::span<const Entity> fresh_ids = ids_of(fresh);
  std::vector<std::uint32_t> sources(old_size);
  std::iota(sources.begin(), sources.end(), 0);
  for (const Entity entity : update.leave) {
    const auto gone = place_of(entity);
    places_[old_ids[sources.back()]] = gone->second;
    sources[gone->second] = sources.back();
    sources.pop_back();
    places_.erase(gone);
  }
  for (std::uint32_t row = 0; row < fresh_ids.size(); ++row) {
    if (row >= changes && places_.emplace(fresh_ids[row], sources.size()).second)
      sources.emplace_back();
    sources[place_of(fresh_ids[row])->second] = old_size + row;
  }

  Table table{CopyRows(rows_->columns, 0, 0)};
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    table.columns[i].data.reserve(rows_->columns[i].data.size());
  for (std::size_t first = 0, end = 0; first < sources.size(); first = end) {
    while (++end < sources.size() && sources[end] == sources[end - 1] + 1 &&
           sources[end] != old_size) {
    }
    const bool old = sources[first] < old_size;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      AppendRows((old ? *rows_ : fresh).columns[i], sources[first] - (old ? 0 : old_size),
                 end - first, table.columns[i]);
    }
  }
  rows_ = std::make_shared<const Table>(std::move(table));
}

}  // namespace orrery::internal
