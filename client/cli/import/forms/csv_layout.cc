#include "import/forms/csv_layout.h"

#include <algorithm>

#include "import/forms/dates.h"
#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Fail;

// One of the first rows, split by a candidate delimiter.
struct Sample {
  bool is_remark() const { return filled > 0 && (cells[0].starts_with('#') || cells[0] == "%"); }

  std::vector<std::string> cells;
  std::uint64_t line = 0;
  std::uint64_t next_line = 0;
  std::size_t filled = 0;
  std::size_t numbers = 0;
};

struct Guess {
  std::span<const Sample> below() const { return std::span(rows).subspan(header + 1); }

  Dialect dialect;
  std::vector<Sample> rows = {};  // From the first non-empty row.
  std::size_t header = 0;
  bool titled = false;       // Rows above the header were skipped, but may be data.
  std::size_t agreeing = 0;  // Rows as wide as the header, if it has several cells.
  absl::Status error = {};   // The error that ended the sample, if any.
};

Guess Sampled(std::string_view text, std::uint64_t first_line, Dialect dialect,
              const CsvOptions& options) {
  struct Enough {};
  Guess guess{dialect};
  try {
    guess.error = internal::Catch([&] {
      SplitCsv(text, dialect, first_line, [&](std::span<const Cell> cells, std::uint64_t line) {
        if (options.Skips(line)) return;
        Sample row{.line = line, .next_line = line + 1};
        for (const Cell& cell : cells) {
          row.cells.emplace_back(Trimmed(cell.text));
          row.next_line += LineAt(cell.text, cell.text.size()) - 1;
          row.filled += row.cells.back().empty() ? 0 : 1;
          row.numbers += IsNumeral(row.cells.back()) ? 1 : 0;
        }
        if (row.filled > 0 || !guess.rows.empty()) guess.rows.push_back(std::move(row));
        if (guess.rows.size() == kSampledRows) throw Enough();
      });
    });
  } catch (Enough) {
  }
  return guess;
}

// Whether the rows before `at` can be a title and notes, and not a header and its data.
bool CanStartAt(std::span<const Sample> rows, std::size_t at) {
  const Sample& header = rows[at];
  const std::span<const Sample> above = rows.first(at);
  const auto is_title = [&](const Sample& row) {
    if (row.filled == 0 || row.is_remark()) return true;
    return !row.cells[0].empty() &&
           (row.cells.size() == header.cells.size() ? row.filled == 1
                                                    : 2 * row.filled <= header.filled);
  };
  const bool parted =
      above.back().filled == 0 && std::ranges::all_of(above, [&](const Sample& row) {
        return row.filled < header.filled && row.numbers <= 1;
      });
  // Without wide rows below it, the row is only an odd cell in a file of one column.
  const bool has_data = std::ranges::any_of(rows.subspan(at + 1), [](const Sample& row) {
    return row.filled > 0 && row.cells.size() > 1;
  });
  return header.filled > 1 && header.numbers == 0 &&
         (parted || std::ranges::all_of(above, &Sample::is_remark) ||
          (has_data && std::ranges::all_of(above, is_title)));
}

bool IsNetLogo(const Guess& guess) {
  return guess.rows[0].cells[0].starts_with("BehaviorSpace results");
}

void LookBelowTitles(Guess& guess) {
  constexpr std::size_t kMostTitleRows = 30;
  const std::vector<Sample>& rows = guess.rows;
  const std::size_t most = std::min(rows.size(), kMostTitleRows);
  for (std::size_t i = 1; IsNetLogo(guess) && i < most; ++i) {
    const auto heads_runs = [](const std::string& cell) {
      return internal::EqualsIgnoringCase(cell, "[run number]");
    };
    if (std::ranges::none_of(rows[i].cells, heads_runs)) continue;
    guess.header = i;
    return;
  }
  for (std::size_t i = 1; i < most; ++i) {
    const Sample& so_far = rows[guess.header];
    const bool below_remarks = so_far.is_remark() && rows[i].filled > 0 && !rows[i].is_remark() &&
                               rows[i].cells.size() != so_far.cells.size();
    if ((rows[i].filled > so_far.filled || below_remarks) && CanStartAt(rows, i)) guess.header = i;
  }
  guess.titled = guess.header > 0;
}

// In a whitespace-separated file, the last comment line names the columns if it has a word for
// each, as in `# from to`.
void LookBelowRemarks(Guess& guess, bool has_headers) {
  std::vector<Sample>& rows = guess.rows;
  const auto first = std::ranges::find_if(
      rows, [](const Sample& row) { return row.filled > 0 && !row.is_remark(); });
  if (first == rows.begin() || first == rows.end()) return;
  guess.header = first - rows.begin();
  Sample named = first[-1];
  const bool first_heads_numbers =
      first->numbers == 0 && std::any_of(first, rows.end(), std::mem_fn(&Sample::numbers));
  if (has_headers || first_heads_numbers || !named.is_remark()) return;
  if (named.cells[0].erase(0, 1).empty()) named.cells.erase(named.cells.begin());
  named.filled = named.cells.size();
  if (named.filled == first->cells.size() && named.numbers == 0) rows[--guess.header] = named;
}

// Whether each cell is a number or missing. In a row of two cells, a zero-padded number doesn't
// count, since it is more likely part of a telephone number.
bool HasOnlyNumbers(const Sample& row) {
  if (row.filled > 0 && IsRemarkSign(row.cells[0])) return true;
  return std::ranges::all_of(row.cells, [&](const std::string& cell) {
    std::string scratch;
    const std::optional<Numeral> plain = ReadNumeral(cell, '.', scratch);
    return SaysMissing(cell) || (IsNumeral(cell) && !cell.ends_with(',') &&
                                 !(plain.has_value() && plain->padded && row.filled < 3));
  });
}

Guess Try(std::string_view text, std::uint64_t first_line, Dialect dialect,
          const CsvOptions& options) {
  Guess guess = Sampled(text, first_line, dialect, options);
  if (guess.rows.empty()) return guess;
  if (dialect.blanks) LookBelowRemarks(guess, !options.headers.empty());
  if (guess.header == 0 && !options.skip.has_value() && options.headers.empty())
    LookBelowTitles(guess);
  const std::size_t width = guess.rows[guess.header].cells.size();
  if (width > 1) {
    guess.agreeing = 1 + std::ranges::count_if(guess.below(), [&](const Sample& row) {
                       return row.cells.size() == width;
                     });
  }
  return guess;
}

// As in `12 345` or `555 1234`.
bool MayBeOneNumber(const Sample& row) {
  return row.filled == 0 || (row.cells.size() == 2 && row.cells[1].size() >= 3 &&
                             row.cells[1].find_first_not_of("0123456789") == std::string::npos);
}

Guess BestGuess(std::string_view text, std::uint64_t first_line, const CsvOptions& options) {
  const bool quotes = options.quotes.value_or(true);
  if (options.blanks || options.delimiter.has_value())
    return Try(text, first_line, {options.delimiter.value_or(' '), options.blanks, quotes},
               options);
  // On a tie the earlier delimiter wins, since commas also occur inside cells. A file of one column
  // has no delimiter, and its commas may be decimal marks.
  std::optional<Guess> best;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    Guess guess = Try(text, first_line, {delimiter, false, quotes}, options);
    if (!best.has_value() || guess.agreeing > best->agreeing) best = std::move(guess);
  }
  Guess blanks = Try(text, first_line, {' ', true, quotes}, options);
  const bool has_body =
      blanks.agreeing > 1 || (blanks.agreeing == 1 && HasOnlyNumbers(blanks.rows[blanks.header]));
  if (has_body && options.named_csv && std::ranges::all_of(blanks.below(), MayBeOneNumber))
    return *best;
  return has_body && blanks.agreeing > best->agreeing &&
                 std::ranges::all_of(blanks.below(), HasOnlyNumbers)
             ? blanks
             : *best;
}

// Whether the rows have equally many words, and numbers among them.
bool HasNumbersAmongBlanks(const Guess& guess) {
  if (guess.rows.empty()) return false;
  const std::span<const Sample> rows = guess.below();
  return !rows.empty() && std::ranges::all_of(rows, [&](const Sample& row) {
    return row.filled == 0 || (row.filled > 1 && row.filled == rows[0].filled && row.numbers > 0);
  });
}

enum class Sort { kNothing, kWord, kBool, kDate, kWhole, kFraction };

Sort SortOf(const std::string& cell) {
  std::string scratch;
  if (SaysMissing(cell)) return Sort::kNothing;
  if (ReadBool(cell, false).has_value()) return Sort::kBool;
  if (!IsNumeral(cell) || cell.find_first_of("0123456789") == std::string::npos)
    return LooksLikeDate(cell) ? Sort::kDate : Sort::kWord;
  const std::optional<Numeral> numeral = ReadNumeral(cell, '.', scratch);
  return numeral.has_value() && numeral->whole ? Sort::kWhole : Sort::kFraction;
}

bool IsYear(const std::string& cell) {
  return cell.size() == 4 && SortOf(cell) == Sort::kWhole && cell >= "1700" && cell <= "2200";
}

enum class Likeness { kNone, kSome, kStrong };

// How much a header resembles the rows below it. Words prove nothing, and years, days or doses may
// head the columns of a wide table.
Likeness LikenessToData(const Sample& header, std::span<const Sample> below) {
  std::vector<double> numbers;
  bool telling = false;
  bool exactly = true;
  for (std::size_t column = 0; column < header.cells.size(); ++column) {
    const std::string& cell = header.cells[column];
    const Sort sort = SortOf(cell);
    const auto any_below = [&](auto test) {
      return below.empty() || std::ranges::any_of(below, [&](const Sample& row) {
               return column < row.cells.size() && test(row.cells[column]);
             });
    };
    // An empty first cell usually heads a column of row names.
    if (sort == Sort::kNothing && column == 0) return Likeness::kNone;
    if (sort == Sort::kNothing) continue;
    if (!any_below([&](const std::string& other) {
          return IsYear(cell)
                     ? IsYear(other)
                     : std::min(SortOf(other), Sort::kWhole) == std::min(sort, Sort::kWhole);
        }))
      return Likeness::kNone;
    exactly &= any_below([&](const std::string& other) { return SortOf(other) == sort; });
    telling |= sort == Sort::kDate || sort == Sort::kBool;
    if (sort >= Sort::kWhole) numbers.push_back(std::strtod(cell.c_str(), nullptr));
  }
  if (telling) return Likeness::kStrong;
  if (numbers.empty()) return Likeness::kNone;
  const bool in_order =
      std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  const bool labels = numbers.size() > 1 && in_order && SortOf(header.cells[0]) == Sort::kWord;
  return exactly && !labels ? Likeness::kStrong : Likeness::kSome;
}

void ExpectHeader(const Guess& guess, const CsvOptions& options, Notes& notes) {
  const Sample& header = guess.rows[guess.header];
  if (IsNetLogo(guess) && header.numbers > 0 && guess.header > 0) {
    Fail(Reason::kInvalidValue,
         "it is the spreadsheet form of NetLogo's results, which has a column for each run; export "
         "the table form instead");
  }
  if (header.numbers == header.filled) {
    Fail(Reason::kInvalidValue, "line ", header.line,
         " has only numbers, so the file seems to have no header; name its columns, as in --header "
         "x,y");
  }
  if (options.Skips(0)) return;
  const auto has_comma = [](const Sample& row) {
    return row.filled == 0 || row.cells[0].find(',') != std::string::npos;
  };
  if (header.cells.size() == 1 && header.cells[0].starts_with("# ") && !guess.below().empty() &&
      std::ranges::all_of(guess.below(), has_comma)) {
    Fail(Reason::kInvalidValue, "it seems to have no header, since line ", header.line,
         " is a remark; name its columns, as in --skip ", header.line,
         " --header x,y, or if that is the header, give --skip 0");
  }
  const Likeness likeness = LikenessToData(header, guess.below());
  if (likeness == Likeness::kSome) {
    notes.push_back(Cat("line ", header.line,
                        " was taken for the header, though it is like the rows below it; if it is "
                        "data, name the columns, as in --header x,y"));
  } else if (likeness == Likeness::kStrong) {
    Fail(Reason::kInvalidValue, "it seems to have no header, since line ", header.line,
         " is like the rows below it; name its columns, as in --header x,y, or if that is the "
         "header, give --skip 0");
  }
}

}  // namespace

bool CsvOptions::Skips(std::uint64_t line) const {
  return skip.has_value() && std::ranges::any_of(*skip, [&](auto range) {
           return line >= range.first && line <= range.second;
         });
}

CsvLayout FindLayout(std::string_view text, std::uint64_t first_line, const CsvOptions& options,
                     Notes& notes) {
  const Guess guess = BestGuess(text, first_line, options);
  if (guess.rows.empty()) {
    OrThrow(guess.error);
    Fail(Reason::kInvalidValue, "it is empty");
  }
  const Sample& header = guess.rows[guess.header];
  if (!options.headers.empty()) return {guess.dialect, options.headers, header.line, header.line};
  ExpectHeader(guess, options, notes);
  if (header.cells.size() == 1 && !options.blanks && !options.delimiter.has_value() &&
      HasNumbersAmongBlanks(Try(text, first_line, {' ', true, guess.dialect.quotes}, options))) {
    notes.push_back(
        "it was read as one column, though its rows have spaces and numbers; if spaces part its "
        "columns, give --delimiter space");
  }
  if (guess.titled) {
    notes.push_back(Cat("line ", header.line,
                        " was taken for the header, and what is above it for a title; --skip 0 "
                        "reads from the first line"));
  }
  return {guess.dialect, header.cells, header.line, header.next_line};
}

}  // namespace orrery::cli
