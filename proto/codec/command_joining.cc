#include <algorithm>
#include <cstring>

#include "codec/command.h"
#include "codec/command_form.h"
#include "orrery/internal/fields.h"

namespace orrery::codec {
namespace {

// A command that sets one entity consists of: no flags, kSet and a count of 1; the entity;
// kStructValues and the number of the layout; the cells.
constexpr std::size_t kEntityAt = 3;
constexpr std::size_t kValuesAt = kEntityAt + sizeof(Entity);
constexpr std::size_t kCellsAt = kValuesAt + 1 + sizeof(StructLayout::number);

bool IsOneSet(std::string_view command) {
  return command.size() > kCellsAt && command[0] == 0 &&
         command[1] == static_cast<char>(internal::Op::kSet) && command[2] == 1 &&
         command[kValuesAt] == kStructValues;
}

std::uint64_t LayoutNumberOf(std::string_view one_set) {
  std::uint64_t number = 0;
  std::memcpy(&number, &one_set[kValuesAt + 1], sizeof(number));
  return number;
}

std::size_t BytesOfCell(const Field& field) {
  return field.type.elements() * internal::SizeOf(field.type.scalar);
}

// Whether the cells of one row take exactly `bytes`, which means that no other step follows them.
bool RowTakes(const Schema& schema, std::size_t bytes) {
  std::size_t sum = 0;
  for (const Field& field : schema.fields) {
    if (internal::IsText(field.type.scalar)) return false;
    sum += BytesOfCell(field);
  }
  return sum == bytes;
}

}  // namespace

std::size_t JoinSets(std::span<const std::string_view> commands, LookUpLayout look_up,
                     internal::Encoder& out) {
  if (commands.empty() || !IsOneSet(commands[0])) return 0;
  const std::string_view first = commands[0];
  const auto is_alike = [&](std::string_view command) {
    return command.size() == first.size() && IsOneSet(command) &&
           LayoutNumberOf(command) == LayoutNumberOf(first);
  };
  commands = {commands.begin(), std::find_if_not(commands.begin(), commands.end(), is_alike)};
  const StructLayout* layout = commands.size() > 1 ? look_up(LayoutNumberOf(first)) : nullptr;
  if (layout == nullptr || !RowTakes(layout->schema, first.size() - kCellsAt)) return 0;

  const auto gather = [&](std::size_t at, std::size_t bytes) {
    out.bytes.resize(out.bytes.size() + commands.size() * bytes);
    char* to = out.bytes.data() + out.bytes.size() - commands.size() * bytes;
    for (const std::string_view command : commands) to = std::copy_n(&command[at], bytes, to);
  };
  out.bytes.reserve(commands.size() * first.size());
  out.bytes = first.substr(0, kEntityAt - 1);
  out.Number(commands.size());
  gather(kEntityAt, sizeof(Entity));
  out.bytes += first.substr(kValuesAt, kCellsAt - kValuesAt);
  std::size_t at = kCellsAt;
  for (const Field& field : layout->schema.fields) {
    gather(at, BytesOfCell(field));
    at += BytesOfCell(field);
  }
  return commands.size();
}

}  // namespace orrery::codec
