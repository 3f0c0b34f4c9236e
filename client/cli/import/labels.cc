#include "import/labels.h"

#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

std::uint64_t LineOfRow(const Sheet& sheet, std::size_t row) {
  auto block = sheet.blocks.begin();
  for (; row >= block->lines.size(); ++block) row -= block->lines.size();
  return block->lines[row];
}

}  // namespace

std::string_view Labels::NameIn(Cell cell, const Sheet& sheet) {
  return sheet.is_json() ? cell.text : Unguarded(cell.text);
}

Labels::Labels(const Sheet& sheet, const Mapping& mapping, const RemoteWorld& world)
    : world_(world), exported_(sheet.preamble.has_value()) {
  const auto index = [&](std::size_t column, Rows& rows) {
    const bool names = &rows == &names_;
    std::uint32_t first = 0;
    for (const Block& block : sheet.blocks) {
      const Cells& cells = block[column];
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::string_view label = names ? NameIn(cells[i], sheet) : Trimmed(cells[i].text);
        if (label.empty()) continue;
        const auto reject = [&](const std::string& why) {
          RejectCell(block.lines[cells.row(i)], sheet.headers[column], why);
        };
        if (names) {
          const absl::Status valid = internal::Catch([&] { internal::CheckName("entity", label); });
          if (!valid.ok()) reject(internal::MessageOf(valid));
        }
        if (const auto [place, fresh] = rows.try_emplace(label, first + cells.row(i)); !fresh) {
          reject(
              internal::Cat(Shown(label), " is also on line ", LineOfRow(sheet, place->second),
                            ", but no two entities may share it; with --into it would be a field"));
        }
      }
      first += block.lines.size();
    }
  };
  if (mapping.id.has_value()) index(*mapping.id, ids_);
  if (mapping.name.has_value()) index(*mapping.name, names_);
}

Entity Labels::Find(std::string_view label) {
  label = Trimmed(Unguarded(label));
  if (label.starts_with('@') && !names_.contains(label)) label.remove_prefix(1);
  for (const Rows* rows : {&ids_, &names_}) {
    if (const auto found = rows->find(label); found != rows->end()) return {found->second + 1, 0};
  }
  if (const std::optional<Entity> handle = Entity::Parse(label)) {
    // It was dead when it was exported, and must not come to mean another. No slot gets so old.
    constexpr std::uint32_t kAged = 1U << 31;
    return exported_ ? Entity(handle->index(), handle->generation() | kAged) : *handle;
  }
  const internal::MutexLock lock(mutex_);
  if (const auto found = asked_.find(label); found != asked_.end()) return found->second;
  const absl::StatusOr<Entity> named = world_.Named(label);
  return asked_[std::string(label)] = absl::IsNotFound(named.status()) ? Entity() : OrThrow(named);
}

}  // namespace orrery::cli
