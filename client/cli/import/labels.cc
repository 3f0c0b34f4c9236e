#include "import/labels.h"

#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "output/format.h"

namespace orrery::cli {

std::string_view Labels::NameIn(Cell cell, const Sheet& sheet) {
  return sheet.is_json() ? cell.text : Unguarded(cell.text);
}

void Labels::Learn(const Block& block, std::size_t column, ByLabel<Row>& rows) {
  const bool names = &rows == &names_;
  const Cells& cells = block[column];
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string_view label = names ? NameIn(cells[i], sheet_) : Trimmed(cells[i].text);
    if (label.empty()) continue;
    const Row row{PlaceholderOf(block, cells.row(i)), block.lines[cells.row(i)]};
    if (names) {
      const absl::Status valid = internal::Catch([&] { internal::CheckName("entity", label); });
      if (!valid.ok()) RejectCell(row.line, sheet_.headers()[column], internal::MessageOf(valid));
    }
    const auto [place, fresh] = rows.try_emplace(std::string(label), row);
    if (fresh) continue;
    place->second.placeholder = {};
    if (!names && mapping_.id_is_field) continue;
    RejectCell(
        row.line, sheet_.headers()[column],
        internal::Cat(Shown(label), " is also on line ", place->second.line,
                      ", but no two entities may share it; with --into it would be a field"));
  }
}

void Labels::Learn(const Block& block) {
  if (mapping_.id.has_value()) Learn(block, *mapping_.id, ids_);
  if (mapping_.name.has_value()) Learn(block, *mapping_.name, names_);
}

std::string_view Labels::Bare(std::string_view label) const {
  label = Trimmed(Unguarded(label));
  return label.substr(label.starts_with('@') && !names_.contains(label) ? 1 : 0);
}

std::optional<Entity> Labels::FindInFile(std::string_view bare) const {
  for (const ByLabel<Row>* rows : {&ids_, &names_}) {
    if (rows == &ids_ && mapping_.id_is_field) continue;
    if (const auto found = rows->find(bare); found != rows->end()) return found->second.placeholder;
  }
  const std::optional<Entity> handle = Entity::Parse(bare);
  if (!handle.has_value() || !sheet_.preamble().has_value()) return handle;
  // The handle was dead at the export, and must not name a new entity. Give it a generation that no
  // slot reaches.
  constexpr std::uint32_t kAged = 1U << 31;
  return Entity(handle->index(), handle->generation() | kAged);
}

void Labels::Expect(std::span<const std::string> labels) {
  constexpr std::size_t kNamesAtOnce = 4096;
  const internal::MutexLock lock(mutex_);
  for (auto label = labels.begin(); label != labels.end();) {
    Value::Array names;
    for (; label != labels.end() && names.size() < kNamesAtOnce; ++label) {
      const std::string_view bare = Bare(*label);
      if (bare.size() <= kMaxNameBytes && !FindInFile(bare).has_value() &&
          asked_.try_emplace(std::string(bare)).second)
        names.emplace_back(bare);
    }
    if (names.empty()) return;
    const Table found =
        OrThrow(world_.Execute("SELECT name, id WHERE name IN $names", {{"names", names}}))
            .at(0)
            .rows;
    for (std::size_t row = 0; row < found.size(); ++row)
      asked_[found.columns[0][row].As<std::string>()] = found.columns[1][row].As<Entity>();
  }
}

Entity Labels::Find(std::string_view label) {
  label = Bare(label);
  if (const std::optional<Entity> entity = FindInFile(label)) return *entity;
  const internal::MutexLock lock(mutex_);
  auto asked = asked_.find(label);
  if (asked == asked_.end()) {
    const absl::StatusOr<Entity> named = world_.Named(label);
    asked = asked_
                .try_emplace(std::string(label),
                             absl::IsNotFound(named.status()) ? Entity() : OrThrow(named))
                .first;
  }
  const auto row = ids_.find(label);
  return asked->second || row == ids_.end() ? asked->second : row->second.placeholder;
}

}  // namespace orrery::cli
