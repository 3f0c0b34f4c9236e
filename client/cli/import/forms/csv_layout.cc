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

// One of the first rows, as some delimiter cuts it.
struct Sample {
  bool is_remark() const { return filled > 0 && cells[0].starts_with('#'); }

  std::vector<std::string> cells;
  std::uint64_t line = 0;
  std::uint64_t next_line = 0;
  std::size_t filled = 0;
  std::size_t numbers = 0;
};

struct Guess {
  std::span<const Sample> below() const { return std::span(rows).subspan(header + 1); }

  Dialect dialect;
  std::vector<Sample> rows = {};  // From the first that is not empty.
  std::size_t header = 0;
  bool titled = false;       // What stands above the header may have been meant as data.
  std::size_t agreeing = 0;  // Rows that have as many cells as the header, if that is several.
  absl::Status error = {};   // That ended the sample.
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

// Whether the rows before this one can be a title and notes, and not a header and its data.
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
  // Or it is only an odd cell in a single column.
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

// Among columns parted by blanks, the last remark names them if it has a word for each, as in
// `# from to`.
void LookBelowRemarks(Guess& guess, bool has_headers) {
  std::vector<Sample>& rows = guess.rows;
  const auto first = std::ranges::find_if(
      rows, [](const Sample& row) { return row.filled > 0 && !row.is_remark(); });
  if (first == rows.begin() || first == rows.end()) return;
  guess.header = first - rows.begin();
  Sample named = first[-1];
  if (has_headers || first->numbers == 0 || !named.is_remark()) return;
  if (named.cells[0].erase(0, 1).empty()) named.cells.erase(named.cells.begin());
  named.filled = named.cells.size();
  if (named.filled == first->cells.size() && named.numbers == 0) rows[--guess.header] = named;
}

// Each cell is a number, or is missing. A padded one is more likely a part of a telephone number.
bool HasOnlyNumbers(const Sample& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    std::string scratch;
    const std::optional<Numeral> plain = ReadNumeral(cell, '.', scratch);
    return SaysMissing(cell) ||
           (IsNumeral(cell) && !cell.ends_with(',') && !(plain.has_value() && plain->padded));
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

Guess BestGuess(std::string_view text, std::uint64_t first_line, const CsvOptions& options) {
  const bool quotes = options.quotes.value_or(true);
  if (options.blanks || options.delimiter.has_value())
    return Try(text, first_line, {options.delimiter.value_or(' '), options.blanks, quotes},
               options);
  // On a tie the earlier wins, since commas also stand inside cells. A file of one column has none
  // of them, and its commas may be decimal.
  std::optional<Guess> best;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    Guess guess = Try(text, first_line, {delimiter, false, quotes}, options);
    if (!best.has_value() || guess.agreeing > best->agreeing) best = std::move(guess);
  }
  Guess blanks = Try(text, first_line, {' ', true, quotes}, options);
  const bool has_body =
      blanks.agreeing > 1 || (blanks.agreeing == 1 && HasOnlyNumbers(blanks.rows[blanks.header]));
  return has_body && blanks.agreeing > best->agreeing &&
                 std::ranges::all_of(blanks.below(), HasOnlyNumbers)
             ? blanks
             : *best;
}

bool HasNumbersAmongBlanks(const Guess& guess) {
  return !guess.rows.empty() && !guess.below().empty() &&
         std::ranges::all_of(guess.below(), [](const Sample& row) {
           return row.filled > 1 && HasOnlyNumbers(row);
         });
}

enum class Sort { kNothing, kWord, kWhole, kFraction, kDate };

Sort SortOf(const std::string& cell) {
  std::string scratch;
  if (SaysMissing(cell)) return Sort::kNothing;
  if (!IsNumeral(cell)) return LooksLikeDate(cell) ? Sort::kDate : Sort::kWord;
  const std::optional<Numeral> numeral = ReadNumeral(cell, '.', scratch);
  return numeral.has_value() && numeral->whole ? Sort::kWhole : Sort::kFraction;
}

// As years, days or doses are, that head the columns of a wide table.
bool AreLabels(const std::vector<double>& numbers) {
  const auto is_year = [](double x) { return x >= 1700 && x <= 2200 && x == static_cast<int>(x); };
  return std::ranges::all_of(numbers, is_year) ||
         (numbers.size() > 2 &&
          std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end());
}

// Whether it has numbers or dates, and in each column what the rows below have.
bool LooksLikeData(const Sample& header, std::span<const Sample> below) {
  std::vector<double> numbers;
  bool dates = false;
  for (std::size_t column = 0; column < header.cells.size(); ++column) {
    const Sort sort = SortOf(header.cells[column]);
    const auto has_it = [&](const Sample& row) {
      return column < row.cells.size() && SortOf(row.cells[column]) == sort;
    };
    if (sort == Sort::kNothing && column == 0) return false;  // As above the names of rows.
    if (sort != Sort::kNothing && std::ranges::none_of(below, has_it)) return false;
    dates |= sort == Sort::kDate;
    if (sort == Sort::kWhole || sort == Sort::kFraction)
      numbers.push_back(std::strtod(header.cells[column].c_str(), nullptr));
  }
  return dates || !AreLabels(numbers);
}

void ExpectHeader(const Guess& guess, const CsvOptions& options) {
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
  if (!options.Skips(0) && LooksLikeData(header, guess.below())) {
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
  ExpectHeader(guess, options);
  if (header.cells.size() == 1 && !options.blanks && !options.delimiter.has_value() &&
      HasNumbersAmongBlanks(Try(text, first_line, {' ', true, guess.dialect.quotes}, options))) {
    notes.push_back(
        "it was read as one column, since its header doesn't have a word for each number "
        "in a row; if spaces part its columns, give --delimiter space --skip 1 --header a,b");
  }
  if (guess.titled) {
    notes.push_back(Cat("line ", header.line,
                        " was taken for the header, and what is above it for a title; --skip 0 "
                        "reads from the first line"));
  }
  return {guess.dialect, header.cells, header.line, header.next_line};
}

}  // namespace orrery::cli
