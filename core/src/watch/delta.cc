#include "watch/delta.h"

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"

#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::internal {
namespace {

enum class Fate : std::uint8_t { kSame, kChanged, kEntered };

// Rows that are consecutive in both results.
struct RowRun {
  std::size_t before;
  std::size_t after;
  std::size_t count;
};

// Most rows keep their order, so the two lists are walked side by side, and only the rows that are
// out of step are looked up.
std::vector<RowRun> Pair(std::span<const Entity> before, std::span<const Entity> after,
                         std::vector<Entity>& gone) {
  std::vector<RowRun> runs;
  absl::flat_hash_map<std::uint64_t, std::size_t> old_rows;
  absl::flat_hash_map<std::uint64_t, std::size_t> new_rows;
  const auto add = [&](std::size_t i, std::size_t j) {
    const bool goes_on = !runs.empty() && runs.back().before + runs.back().count == i &&
                         runs.back().after + runs.back().count == j;
    goes_on ? (void)++runs.back().count : runs.push_back({i, j, 1});
  };
  for (std::size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    if (i < before.size() && j < after.size() && before[i] == after[j]) {
      add(i++, j++);
    } else if (auto seen = i < before.size() ? new_rows.find(before[i].bits()) : new_rows.end();
               seen != new_rows.end()) {
      add(i++, seen->second);
      new_rows.erase(seen);
    } else if (seen = j < after.size() ? old_rows.find(after[j].bits()) : old_rows.end();
               seen != old_rows.end()) {
      add(seen->second, j++);
      old_rows.erase(seen);
    } else {
      if (i < before.size()) old_rows.emplace(before[i].bits(), i), ++i;
      if (j < after.size()) new_rows.emplace(after[j].bits(), j), ++j;
    }
  }
  for (const auto& entry : old_rows) gone.push_back(before[entry.second]);
  std::sort(gone.begin(), gone.end());
  return runs;
}

void MarkChanges(const Column& a, const Column& b, RowRun run, std::vector<Fate>& fates) {
  constexpr std::size_t kAtOnce = 8;
  const bool plain = !IsText(a.type.scalar) && a.nulls.empty() && b.nulls.empty();
  const std::size_t width = SizeOf(a.type.scalar) * a.type.elements();
  for (std::size_t first = 0; first < run.count; first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, run.count - first);
    const std::size_t i = run.before + first;
    const std::size_t j = run.after + first;
    if (plain &&
        std::memcmp(a.data.data() + i * width, b.data.data() + j * width, count * width) == 0)
      continue;
    for (std::size_t n = 0; n < count; ++n) {
      if (fates[j + n] == Fate::kSame && !SameCell(a, i + n, b, j + n))
        fates[j + n] = Fate::kChanged;
    }
  }
}

Table RowsOf(const Table& table, const std::vector<Fate>& fates, Fate wanted) {
  Table picked;
  for (auto first = fates.begin();
       (first = std::find(first, fates.end(), wanted)) != fates.end();) {
    const auto end = std::find_if(first, fates.end(), [&](Fate fate) { return fate != wanted; });
    if (picked.columns.empty()) picked.columns = CopyRows(table.columns, 0, 0);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      AppendRows(table.columns[i], first - fates.begin(), end - first, picked.columns[i]);
    }
    first = end;
  }
  return picked;
}

std::vector<Table> PatchesOf(const Table& before, const Table& after, std::span<const RowRun> runs,
                             const std::vector<Fate>& fates) {
  const Column* const id = &after["id"];
  std::vector<Table> patches;
  absl::flat_hash_map<std::vector<std::size_t>, std::size_t> by_columns;
  std::vector<std::size_t> columns;
  MemoryCharge memory;
  for (const RowRun& run : runs) {
    for (std::size_t i = run.before, j = run.after; j < run.after + run.count; ++i, ++j) {
      if (fates[j] != Fate::kChanged) continue;
      Spend(32 * after.columns.size());
      columns.clear();
      for (std::size_t c = 0; c < after.columns.size(); ++c) {
        if (&after.columns[c] == id || !SameCell(before.columns[c], i, after.columns[c], j))
          columns.push_back(c);
      }
      const auto [entry, added] = by_columns.try_emplace(columns, patches.size());
      if (added) patches.emplace_back();
      Table& patch = patches[entry->second];
      for (std::size_t n = 0; n < columns.size(); ++n) {
        const Column& column = after.columns[columns[n]];
        if (added)
          memory.Gather(sizeof(Column) +
                        patch.columns.emplace_back(Column{column.name, column.type}).name.size());
        AppendRows(column, j, 1, patch.columns[n]);
      }
    }
  }
  return patches;
}

}  // namespace

bool SameRows(const Table& a, const Table& b) {
  if (a.size() != b.size()) return false;
  std::vector<Fate> fates(a.size(), Fate::kSame);
  for (std::size_t i = 0; i < a.columns.size(); ++i)
    MarkChanges(a.columns[i], b.columns[i], {0, 0, a.size()}, fates);
  return std::find(fates.begin(), fates.end(), Fate::kChanged) == fates.end();
}

void FindDelta(const Table& before, const Table& after, bool as_patches, WatchUpdate& update) {
  std::vector<Fate> fates(after.size(), Fate::kEntered);
  const std::vector<RowRun> runs =
      Pair(before["id"].Values<Entity>(), after["id"].Values<Entity>(), update.leave);
  for (const RowRun& run : runs) {
    std::fill_n(fates.data() + run.after, run.count, Fate::kSame);
    for (std::size_t i = 0; i < after.columns.size(); ++i)
      MarkChanges(before.columns[i], after.columns[i], run, fates);
  }
  update.enter = RowsOf(after, fates, Fate::kEntered);
  if (as_patches) {
    update.patches = PatchesOf(before, after, runs, fates);
  } else {
    update.change = RowsOf(after, fates, Fate::kChanged);
  }
}

}  // namespace orrery::internal
