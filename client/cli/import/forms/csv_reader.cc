#include "import/forms/csv_reader.h"

#include <algorithm>

#include "import/forms/dates.h"
#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Fail;

class CsvSheet final : public Sheet {
 public:
  CsvSheet(const TextFile& file, CsvOptions options, Notes& notes)
      : Sheet(file), options_(std::move(options)) {
    const std::string start = FirstLines();
    std::string_view text = start;
    std::uint64_t line = 1;
    // A first line such as `sep=;` sets the delimiter, as in Excel.
    if (text.starts_with("sep=") && SkipLines(text, 0, 1) <= 7 && text.size() > 5) {
      options_.delimiter = options_.delimiter.value_or(text[4]);
      ++line;
    }
    // Drop the leading skipped lines unparsed, since their quotes may be unbalanced.
    text.remove_prefix(SkipLines(text, 0, line - 1));
    for (; !text.empty() && options_.Skips(line); ++line) text.remove_prefix(SkipLines(text, 0, 1));

    CsvLayout layout = FindLayout(text, line, options_, notes);
    dialect_ = layout.dialect;
    delimiter_ = dialect_.delimiter;
    headers_ = std::move(layout.headers);
    header_line_ = layout.header_line;
    begin_ = {SkipLines(start, 0, layout.body_line - 1), layout.body_line};
    const auto named = std::find_if(headers_.rbegin(), headers_.rend(),
                                    [](const std::string& name) { return !name.empty(); });
    least_cells_ = headers_.rend() - named;
  }

 private:
  // Returns enough lines to sample, not counting the skipped lines.
  std::string FirstLines() const {
    for (std::uint64_t bytes = 1 << 20;; bytes *= 2) {
      std::string text = file_.Read(0, bytes);
      if (text.size() < bytes) return text;
      std::size_t kept = 0;
      for (std::uint64_t line = LineAt(text, text.size()) - 1; line > 0 && kept <= kSampledRows;
           --line)
        kept += options_.Skips(line) ? 0 : 1;
      if (kept > kSampledRows) return text.substr(0, text.find_last_of("\r\n", bytes - 2) + 1);
    }
  }

  std::size_t Cut(std::string_view text, std::size_t least, bool /*last*/,
                  std::uint64_t& /*state*/) const override {
    return EndOfRow(text, dialect_, least);
  }

  Rows Parse(const Part& part) const override {
    Rows rows;
    SplitCsv(
        part.text, dialect_, part.begin.line,
        [&](std::span<const Cell> cells, std::uint64_t line) { Add(cells, line, rows.blocks); });
    return rows;
  }

  void Add(std::span<const Cell> cells, std::uint64_t line, std::vector<Block>& blocks) const {
    std::size_t width = cells.size();
    while (width > 0 && cells[width - 1].text.empty()) --width;
    // In a file of one column, "" is a null or an empty string, and not an empty line.
    const bool lone_quotes =
        headers_.size() == 1 && !cells.empty() && cells[0].mark == Mark::kQuoted;
    if ((width == 0 && !lone_quotes) || options_.Skips(line)) return;
    if (dialect_.blanks && cells[0].mark != Mark::kQuoted && IsRemarkSign(cells[0].text)) return;
    if (width > headers_.size() || cells.size() < least_cells_) RefuseWidth(cells, line);
    Block& block = AddRow(blocks, line);
    bool spans_lines = false;
    for (std::size_t i = 0; i < std::min(cells.size(), headers_.size()); ++i) {
      const bool quoted = cells[i].mark == Mark::kQuoted;
      if (quoted || !cells[i].text.empty()) block.Add(i, cells[i]);
      spans_lines |= quoted && cells[i].text.find_first_of("\r\n") != std::string_view::npos;
    }
    if (spans_lines && !options_.quotes.has_value()) ExpectNoRowsInQuotes(cells, line);
  }

  // Fails if a quoted cell seems to contain whole rows, as happens between two stray quotes. Prose
  // has commas by chance, so two comma-separated lines count as rows only if they also have a
  // column of numbers or dates.
  void ExpectNoRowsInQuotes(std::span<const Cell> cells, std::uint64_t line) const {
    std::string written;
    for (const Cell& cell : cells)
      written.append(&cell == cells.data() ? 0 : 1, delimiter_).append(cell.text);
    bool all_rows = headers_.size() > 1;
    std::vector<bool> numbers(headers_.size(), true);
    std::uint64_t last = line;
    SplitCsv(written, {delimiter_, false, false}, line,
             [&](std::span<const Cell> inner, std::uint64_t its_line) {
               if (inner.empty()) return;
               all_rows &= inner.size() == cells.size();
               for (std::size_t i = 0; i < std::min(inner.size(), numbers.size()); ++i)
                 numbers[i] =
                     numbers[i] && (IsNumeral(inner[i].text) || SaysMissing(inner[i].text) ||
                                    LooksLikeDate(inner[i].text));
               last = its_line;
             });
    if (!all_rows || last == line) return;
    if (delimiter_ == ',' && last == line + 1 &&
        (std::ranges::count(numbers, true) == 0 || written.find(", ") != std::string::npos))
      return;
    Fail(
        Reason::kInvalidValue, "line ", line, " opens a quote that ends on line ", last,
        ", though each of those lines looks like a row; if quotes are only text in this file, give "
        "--quote none, and if it is one cell, --quote double");
  }

  [[noreturn]] void RefuseWidth(std::span<const Cell> cells, std::uint64_t line) const {
    const bool extra = cells.size() > headers_.size();
    const bool quoted = std::ranges::count(cells, Mark::kQuoted, &Cell::mark) > 0;
    Fail(Reason::kInvalidValue, "line ", line, " has ", Counted(cells.size(), "cell", "cells"),
         ", but the header on line ", header_line_, " has ", extra ? headers_.size() : least_cells_,
         ": ",
         extra ? Cat("column ", cells.size(), " has ", Shown(cells.back().text))
               : Cat("it ends with ", Shown(cells.back().text), ", before column ",
                     Shown(headers_[cells.size()])),
         ". --skip leaves lines out, and --delimiter says what parts the cells",
         quoted && !extra ? "; with --quote none, quotes are only text" : "");
  }

  CsvOptions options_;
  Dialect dialect_;
  std::size_t least_cells_;
};

}  // namespace

std::unique_ptr<Sheet> OpenCsv(const TextFile& file, CsvOptions options, Notes& notes) {
  return std::make_unique<CsvSheet>(file, std::move(options), notes);
}

}  // namespace orrery::cli
