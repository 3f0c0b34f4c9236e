#include "import/forms/csv_reader.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "import/forms/csv_rows.h"
#include "import/forms/numerals.h"
#include "import/forms/text_file.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Fail;

// The offset at which a line begins, so many after the one at `at`.
std::size_t SkipLines(std::string_view text, std::size_t at, std::uint64_t count) {
  for (; count > 0 && at < text.size(); --count) {
    at = std::min(text.find_first_of("\r\n", at), text.size() - 1);
    at += text.substr(at, 2) == "\r\n" ? 2 : 1;
  }
  return at;
}

bool IsSkipped(const CsvOptions& options, std::uint64_t line) {
  return options.skip.has_value() &&
         std::any_of(options.skip->begin(), options.skip->end(),
                     [&](auto range) { return line >= range.first && line <= range.second; });
}

// One of the first rows, as some delimiter cuts it.
struct Sample {
  std::vector<std::string> cells;
  std::uint64_t line = 0;
  std::uint64_t next_line = 0;
  std::size_t filled = 0;
  std::size_t numbers = 0;
};

struct Layout {
  char delimiter = ',';
  Sample header;
  std::size_t titles = 0;    // Rows above the header that are not empty.
  std::size_t agreeing = 0;  // Rows that have as many cells as the header, if that is several.
  absl::Status error;        // That ended the sample.
};

// Whether the rows before this one can be a title and notes, and not a header and its data.
bool CanStartBelow(std::span<const Sample> above, const Sample& header) {
  const auto is_title = [&](const Sample& row) {
    if (row.filled == 0 || row.cells[0].starts_with('#')) return true;
    return !row.cells[0].empty() &&
           (row.cells.size() == header.cells.size() ? row.filled == 1
                                                    : 2 * row.filled <= header.filled);
  };
  const bool parted =
      above.back().filled == 0 && std::all_of(above.begin(), above.end(), [&](const Sample& row) {
        return row.filled < header.filled && row.numbers <= 1;
      });
  return header.filled > 1 && header.numbers == 0 &&
         (parted || std::all_of(above.begin(), above.end(), is_title));
}

Layout TryDelimiter(std::string_view text, std::uint64_t first_line, char delimiter,
                    const CsvOptions& options) {
  constexpr std::size_t kRows = 200;
  constexpr std::size_t kMostTitleRows = 30;
  struct Enough {};
  Layout layout{delimiter};
  std::vector<Sample> rows;
  try {
    layout.error = internal::Catch([&] {
      SplitCsv(text, delimiter, first_line, [&](std::span<const Cell> cells, std::uint64_t line) {
        if (IsSkipped(options, line)) return;
        Sample row{.line = line, .next_line = line + 1};
        for (const Cell& cell : cells) {
          row.cells.emplace_back(Trimmed(cell.text));
          row.next_line += LineAt(cell.text, cell.text.size()) - 1;
          row.filled += row.cells.back().empty() ? 0 : 1;
          row.numbers += IsNumeral(row.cells.back()) ? 1 : 0;
        }
        if (row.filled > 0 || !rows.empty()) rows.push_back(std::move(row));
        if (rows.size() == kRows) throw Enough();
      });
    });
  } catch (Enough) {
  }
  if (rows.empty()) return layout;
  std::size_t header = 0;
  const bool may_have_title = !options.skip.has_value() && options.headers.empty();
  for (std::size_t i = 1; may_have_title && i < std::min(rows.size(), kMostTitleRows); ++i) {
    const bool below_remarks = rows[header].cells[0].starts_with('#') && rows[i].filled > 0 &&
                               !rows[i].cells[0].starts_with('#') &&
                               rows[i].cells.size() != rows[header].cells.size();
    if ((rows[i].filled > rows[header].filled || below_remarks) &&
        CanStartBelow({rows.data(), i}, rows[i]))
      header = i;
  }
  layout.header = rows[header];
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i < header && rows[i].filled > 0) ++layout.titles;
    if (i >= header && rows[i].cells.size() == rows[header].cells.size() &&
        rows[i].cells.size() > 1)
      ++layout.agreeing;
  }
  return layout;
}

Layout FindLayout(std::string_view text, std::uint64_t first_line, const CsvOptions& options) {
  // On a tie the earlier wins, since commas also stand inside cells. A file of one column has none
  // of them, and its commas may be decimal.
  const std::string candidates =
      options.delimiter.has_value() ? std::string(1, *options.delimiter) : "\t;|,";
  std::optional<Layout> best;
  for (const char delimiter : candidates) {
    Layout layout = TryDelimiter(text, first_line, delimiter, options);
    if (!best.has_value() || layout.agreeing > best->agreeing) best = std::move(layout);
  }
  if (best->header.cells.empty()) {
    OrThrow(best->error);
    Fail(Reason::kInvalidValue, "it is empty");
  }
  return *best;
}

class BodyReader {
 public:
  BodyReader(const Sheet& sheet, const CsvOptions& options) : sheet_(sheet), options_(options) {
    const auto named = std::find_if(sheet.headers.rbegin(), sheet.headers.rend(),
                                    [](auto& name) { return !name.empty(); });
    least_ = sheet.headers.rend() - named;
  }

  std::vector<Block> Read(std::string_view text, std::uint64_t first_line) const {
    Sheet part;
    SplitCsv(text, sheet_.delimiter, first_line,
             [&](std::span<const Cell> cells, std::uint64_t line) {
               std::size_t width = cells.size();
               while (width > 0 && cells[width - 1].text.empty()) --width;
               // Alone in its row, that is how a null or an empty string is written.
               const bool lone_quotes =
                   sheet_.headers.size() == 1 && !cells.empty() && cells[0].mark == Mark::kQuoted;
               if ((width == 0 && !lone_quotes) || IsSkipped(options_, line)) return;
               if (width > sheet_.headers.size() || cells.size() < least_) Refuse(cells, line);
               Block& block = part.AddRow(line);
               for (std::size_t i = 0; i < std::min(cells.size(), sheet_.headers.size()); ++i) {
                 if (!cells[i].text.empty() || cells[i].mark == Mark::kQuoted)
                   block.Add(i, cells[i]);
               }
             });
    return std::move(part.blocks);
  }

 private:
  [[noreturn]] void Refuse(std::span<const Cell> cells, std::uint64_t line) const {
    const bool extra = cells.size() > sheet_.headers.size();
    Fail(Reason::kInvalidValue, "line ", line, " has ", Counted(cells.size(), "cell", "cells"),
         ", but the header on line ", sheet_.header_line, " has ",
         extra ? sheet_.headers.size() : least_, ": ",
         extra ? Cat("column ", cells.size(), " has ", Shown(cells.back().text))
               : Cat("it ends with ", Shown(cells.back().text), ", before column ",
                     Shown(sheet_.headers[cells.size()])),
         ". --skip leaves lines out, and --delimiter says what parts the cells");
  }

  const Sheet& sheet_;
  const CsvOptions& options_;
  std::size_t least_;
};

// Cuts the text at line ends, and reads the parts side by side. A cut inside quotes leaves the part
// before it with a quote that is never closed, and then the whole is read in one go.
void ReadBody(std::string_view text, std::uint64_t first_line, const CsvOptions& options,
              const Progress& progress, Sheet& sheet) {
  constexpr std::size_t kPartBytes = 4 << 20;
  std::vector<std::string_view> parts;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(parts.back().size()))
    parts.push_back(rest.substr(0, std::min(rest.find('\n', kPartBytes), rest.size() - 1) + 1));
  std::vector<std::uint64_t> lines(parts.size() + 1, first_line);
  SideBySide(parts.size(),
             [&](std::size_t i) { lines[i + 1] = LineAt(parts[i], parts[i].size()) - 1; });
  std::partial_sum(lines.begin(), lines.end(), lines.begin());

  const BodyReader reader(sheet, options);
  std::vector<std::vector<Block>> blocks(parts.size());
  std::mutex mutex;
  double done = 0;
  const absl::Status read = internal::Catch([&] {
    SideBySide(parts.size(), [&](std::size_t i) {
      blocks[i] = reader.Read(parts[i], lines[i]);
      const std::scoped_lock lock(mutex);
      progress(++done / static_cast<double>(parts.size()));
    });
  });
  if (!read.ok()) {
    blocks.assign(1, {});
    blocks[0] = reader.Read(text, first_line);
  }
  for (std::vector<Block>& some : blocks)
    std::move(some.begin(), some.end(), std::back_inserter(sheet.blocks));
}

void NoteTotals(const Sheet& sheet, Notes& notes) {
  if (sheet.blocks.empty()) return;
  const Block& block = sheet.blocks.back();
  const Cells& first = block[0];
  if (first.size() == 0 || first.row(first.size() - 1) + 1U != block.lines.size()) return;
  const std::string_view text = first[first.size() - 1].text;
  for (const char* word : {"total", "totals", "grand total", "sum"}) {
    if (!internal::EqualsIgnoringCase(text, word)) continue;
    notes.push_back(Cat("line ", block.lines.back(), " begins with ", Shown(text),
                        ", and was read as data; --skip ", block.lines.back(), " leaves it out"));
  }
}

}  // namespace

Sheet ReadCsv(std::string_view text, CsvOptions options, const Progress& progress, Notes& notes) {
  std::uint64_t line = 1;
  // As Excel reads it.
  if (text.starts_with("sep=") && SkipLines(text, 0, 1) <= 7 && text.size() > 5) {
    options.delimiter = options.delimiter.value_or(text[4]);
    ++line;
  }
  // These may have any quotes.
  text.remove_prefix(SkipLines(text, 0, line - 1));
  for (; !text.empty() && IsSkipped(options, line); ++line)
    text.remove_prefix(SkipLines(text, 0, 1));

  const Layout layout = FindLayout(text, line, options);
  const Sample& header = layout.header;
  const bool given = !options.headers.empty();
  if (!given && header.numbers == header.filled) {
    Fail(Reason::kInvalidValue, "line ", header.line,
         " has only numbers, so the file seems to have no header; name its columns, as in --header "
         "x,y");
  }
  if (layout.titles > 0) {
    notes.push_back(Cat("line ", header.line,
                        " was taken for the header, and what is above it for a title; --skip 0 "
                        "reads from the first line"));
  }
  Sheet sheet{.headers = given ? options.headers : header.cells,
              .header_line = header.line,
              .delimiter = layout.delimiter};
  const std::uint64_t body_line = given ? header.line : header.next_line;
  ReadBody(text.substr(SkipLines(text, 0, body_line - line)), body_line, options, progress, sheet);
  NoteTotals(sheet, notes);
  return sheet;
}

}  // namespace orrery::cli
