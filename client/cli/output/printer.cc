#include "output/printer.h"

#include <algorithm>
#include <iostream>

#include "orrery/internal/failure.h"
#include "output/terminal.h"

namespace orrery::cli {
namespace {

// A cell may be wider, but the others are not padded to match.
constexpr std::size_t kWidestColumn = 80;

}  // namespace

std::vector<Printer::Heading> Printer::HeadingsOf(const Table& table) {
  std::vector<Heading> headings;
  for (const Column& column : table.columns) {
    const bool number =
        internal::IsInteger(column.type.scalar) || internal::IsFloat(column.type.scalar);
    headings.push_back({column.name, number && column.type.length == 0});
  }
  return headings;
}

Printer::Printer(Format format, std::vector<Heading> headings)
    : format_(format), headings_(std::move(headings)), widths_(headings_.size()) {
  std::vector<Value> names;
  for (const Heading& heading : headings_) names.emplace_back(heading.name);
  if (format_ != Format::kJson) Add(names);
  rows_ = 0;
}

void Printer::Add(const std::vector<Value>& row) {
  constexpr std::size_t kRowsToMeasure = 1000;
  ++rows_;
  if (format_ == Format::kJson) {
    JsonObject object;
    for (std::size_t i = 0; i < row.size(); ++i) object.Add(headings_[i].name, row[i]);
    std::cout << object.Text() << '\n';
  } else if (format_ == Format::kCsv) {
    for (std::size_t i = 0; i < row.size(); ++i) std::cout << (i > 0 ? "," : "") << ToCsv(row[i]);
    // Write a lone null as "", since readers skip an empty line.
    std::cout << (row.size() == 1 && row[0].is_null() ? "\"\"\n" : "\n");
  } else {
    std::vector<std::string>& cells = held_.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths_[i] = std::max(
          widths_[i], std::min(kWidestColumn, DisplayWidth(cells.emplace_back(ToCell(row[i])))));
    }
    if (held_.size() > kRowsToMeasure) Flush();
  }
}

void Printer::Add(const Table& part) {
  for (std::size_t row = 0; row < part.size(); ++row) Add(part.Row(row));
}

void Printer::Flush() {
  for (const std::vector<std::string>& cells : held_) {
    WriteCells(cells, begun_ ? "" : "1");
    if (std::exchange(begun_, true)) continue;
    std::vector<std::string> rules;
    rules.reserve(widths_.size());
    for (const std::size_t width : widths_) rules.emplace_back(width, '-');
    WriteCells(rules, "2");
  }
  held_.clear();
  std::cout.flush();
}

void Printer::WriteCells(const std::vector<std::string>& cells, const char* style) const {
  std::string line;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths_[i] - std::min(widths_[i], DisplayWidth(cells[i])), ' ');
    if (i > 0) line += "  ";
    line += headings_[i].right     ? padding + cells[i]
            : i + 1 < cells.size() ? cells[i] + padding
                                   : cells[i];
  }
  std::cout << Styled(line, style) << '\n';
}

void ResultPrinter::Add(std::size_t statement, const Table& part) {
  if (printer_.has_value() && statement != statement_) {
    Finish();
    if (format_ != Format::kJson) std::cout << '\n';
  }
  statement_ = statement;
  if (!printer_.has_value()) printer_.emplace(format_, Printer::HeadingsOf(part));
  printer_->Add(part);
}

void ResultPrinter::Finish() {
  if (!printer_.has_value()) return;
  printer_->Flush();
  if (format_ == Format::kTable)
    std::cout << "(" << Counted(printer_->rows(), "row", "rows") << ")\n";
  printer_.reset();
}

void PrintCommit(Format format, const BatchResult& result, bool dry_run) {
  using internal::Cat;
  ResultPrinter printer(format);
  bool selected = false;
  std::uint64_t touched = 0;
  std::uint64_t spawned = 0;
  std::uint64_t cascaded = 0;
  constexpr std::size_t kHandlesToShow = 100;
  Value::Array handles;
  for (std::size_t i = 0; i < result.statements.size(); ++i) {
    const StatementResult& statement = result.statements[i];
    PrintWarnings(i, statement.warnings);
    if (!statement.rows.columns.empty()) printer.Add(i, statement.rows);
    selected |= !statement.rows.columns.empty();
    touched += statement.touched;
    cascaded += statement.cascaded;
    spawned += statement.spawned.size();
    if (spawned <= kHandlesToShow)
      handles.insert(handles.end(), statement.spawned.begin(), statement.spawned.end());
  }
  printer.Finish();
  if (selected && format == Format::kCsv) return;  // A second header would spoil the file.

  std::string sentence = Cat(dry_run ? "dry run at revision " : "revision ", result.revision);
  if (touched > 0)
    sentence += Cat(": ", Counted(touched, "entity", "entities"),
                    dry_run ? " would be touched" : " touched");
  if (spawned > 0)
    sentence += Cat(", ", WithThousands(spawned), " spawned",
                    spawned == 1 ? " (" + ToCell(handles[0]) + ")" : "");
  if (cascaded > 0)
    sentence += Cat(", ", WithThousands(cascaded), dry_run ? " more would be" : " more",
                    " destroyed by cascade");
  std::vector<std::pair<std::string, Value>> fields = {{"revision", result.revision},
                                                       {"touched", touched},
                                                       {"spawned", spawned},
                                                       {"dry_run", dry_run}};
  if (format == Format::kJson && spawned <= kHandlesToShow) fields.emplace_back("handles", handles);
  if (format == Format::kJson && cascaded > 0) fields.emplace_back("cascaded", cascaded);
  PrintOutcome(format, sentence, fields);
}

void PrintWarning(std::string_view message) {
  std::cerr << "warning: " << PrintableLines(message) << '\n';
}

void PrintWarnings(std::size_t /*statement*/, const std::vector<StatementWarning>& warnings) {
  for (const StatementWarning& warning : warnings) PrintWarning(warning.message);
}

void PrintOutcome(Format format, const std::string& sentence,
                  const std::vector<std::pair<std::string, Value>>& fields) {
  if (format == Format::kTable) {
    std::cout << sentence << '\n';
    return;
  }
  std::vector<Printer::Heading> headings;
  std::vector<Value> row;
  for (const auto& [name, value] : fields) {
    headings.push_back({name});
    row.push_back(value);
  }
  Printer(format, std::move(headings)).Add(row);
}

}  // namespace orrery::cli
