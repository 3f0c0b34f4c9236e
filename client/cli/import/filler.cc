#include "import/filler.h"

#include <algorithm>
#include <map>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::cli {
namespace {

using internal::Cat;

// Builds an array field's column from a column for each element. Missing elements get their
// defaults.
Column JoinElements(const Field& field, const std::map<std::uint32_t, Column>& elements,
                    std::size_t rows) {
  Column defaults{field.name, {field.type.scalar}};
  if (const auto* values = field.default_value.If<Value::Array>()) {
    for (const Value& value : *values) OrThrow(defaults.Append(value));
  }
  internal::AppendZeros(field.type.length - defaults.rows, defaults);
  defaults.nulls.clear();
  Column joined{field.name, {field.type.scalar}};
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::uint32_t i = 0; i < field.type.length; ++i) {
      const auto given = elements.find(i);
      given != elements.end() ? internal::AppendRows(given->second, row, 1, joined)
                              : internal::AppendRows(defaults, i, 1, joined);
    }
  }
  joined.type = field.type;
  joined.rows = rows;
  return joined;
}

}  // namespace

void Gaps::Add(const Gaps& more) {
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] += more.counts[i];
    first_lines[i] = std::min(first_lines[i], more.first_lines[i]);
  }
}

std::vector<Filling> Filler::FindRows(const Block& block, Gaps& gaps) const {
  std::vector<Filling> fillings;
  std::vector<std::uint8_t> has;
  for (const Target& target : mapping_.targets) {
    const auto is_empty = [&](const Target::Source& source) {
      return block[source.column].size() == 0;
    };
    if (!target.in_every_row && (!target.flag.has_value() || block[*target.flag].size() == 0) &&
        std::all_of(target.sources.begin(), target.sources.end(), is_empty)) {
      continue;
    }
    has.assign(block.lines.size(), target.in_every_row ? 1 : 0);
    if (target.flag.has_value()) ReadFlags(block, *target.flag, has);
    std::vector<std::size_t> given;
    for (const Target::Source& source : target.sources) {
      const Cells& cells = block[source.column];
      std::size_t& count = given.emplace_back();
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (!readers_[source.column].IsMissing(cells[i])) has[cells.row(i)] = 1, ++count;
      }
    }
    Filling filling{&target};
    for (std::size_t row = 0; row < has.size(); ++row) {
      if (has[row] != 0) filling.rows.push_back(row);
    }
    for (std::size_t i = 0; i < given.size(); ++i)
      gaps.counts[target.sources[i].column] += filling.rows.size() - given[i];
    if (!filling.rows.empty()) fillings.push_back(std::move(filling));
  }
  return fillings;
}

void Filler::ReadFlags(const Block& block, std::size_t column,
                       std::vector<std::uint8_t>& has) const {
  const Cells& cells = block[column];
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (readers_[column].IsMissing(cells[i])) continue;
    const std::optional<bool> flag = ReadBool(cells[i].text, true);
    if (!flag.has_value())
      RejectCell(block.lines[cells.row(i)], sheet_.headers()[column],
                 Shown(cells[i].text) + " is not true or false, and the column names no field");
    has[cells.row(i)] = *flag ? 1 : 0;
  }
}

Column Filler::ReadColumn(const Block& block, const Filling& filling, Target::Source source,
                          Gaps& gaps) const {
  const Field& field = filling.target->schema.fields[source.field];
  const ValueReader& reader = readers_[source.column];
  const Cells& cells = block[source.column];
  Column column{field.name, reader.type};
  column.data.reserve(filling.rows.size() * sizeof(double));
  std::uint64_t& first_gap = gaps.first_lines[source.column];
  std::size_t i = 0;
  for (const std::uint16_t row : filling.rows) {
    while (i < cells.size() && cells.row(i) < row) ++i;
    const Cell cell = i < cells.size() && cells.row(i) == row ? cells[i] : Cell();
    std::string why;
    if (!reader.IsMissing(cell)) {
      why = reader.Append(cell, column);
    } else if (first_gap = std::min(first_gap, block.lines[row]); !reader.AppendMissing(column)) {
      why = "is no value, and only a float can be NaN";
    }
    if (why.empty()) continue;
    RejectCell(block.lines[row], sheet_.headers()[source.column],
               Cat(cell.text.empty() ? "an empty cell" : Shown(cell.text), " ", why, " (",
                   filling.target->name, ".", field.name, " is ", field.type.ToString(), ")"));
  }
  return column;
}

void Filler::Fill(const Block& block, Filling& filling, Gaps& gaps) const {
  std::map<std::size_t, std::map<std::uint32_t, Column>> arrays;  // By field, and by element.
  for (const Target::Source& source : filling.target->sources) {
    (source.element.has_value() ? arrays[source.field][*source.element]
                                : filling.columns.emplace_back()) =
        ReadColumn(block, filling, source, gaps);
  }
  for (const auto& [field, elements] : arrays)
    filling.columns.push_back(
        JoinElements(filling.target->schema.fields[field], elements, filling.rows.size()));
}

}  // namespace orrery::cli
