#include "import/forms/grid_reader.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

#include "import/forms/csv_rows.h"
#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Fail;

constexpr Dialect kWords{' ', true, false};

// With either decimal mark.
std::optional<double> NumberInGrid(std::string_view text) {
  double number = 0;
  const bool read =
      absl::SimpleAtod(internal::ForAbseil(text), &number) ||
      absl::SimpleAtod(absl::StrReplaceAll(internal::ForAbseil(text), {{",", "."}}), &number);
  return read ? std::optional(number) : std::nullopt;
}

struct GridHeader {
  std::map<std::string, double> values;  // By their keys, in lower case.
  std::uint64_t lines = 0;
};

GridHeader HeaderOfGrid(std::string_view text) {
  static constexpr std::string_view kKeys[] = {"ncols",     "nrows",       "xllcorner", "yllcorner",
                                               "xllcenter", "yllcenter",   "cellsize",  "dx",
                                               "dy",        "nodata_value"};
  GridHeader header;
  bool ended = false;
  SplitCsv(text, kWords, 1, [&](std::span<const Cell> words, std::uint64_t line) {
    if (ended || words.empty()) return;
    const std::string key = absl::AsciiStrToLower(internal::ForAbseil(words[0].text));
    ended =
        words.size() != 2 || std::ranges::count(kKeys, key) == 0 || !NumberInGrid(words[1].text);
    if (ended) return;
    header.values[key] = *NumberInGrid(words[1].text);
    header.lines = line;
  });
  return header;
}

// Place::state is the number of values so far, since a row of the grid may take any number of
// lines.
class GridSheet final : public Sheet {
 public:
  GridSheet(const TextFile& file, std::vector<std::string> missing)
      : Sheet(file), missing_(std::move(missing)) {
    const std::string start = file.Read(0, 4096);
    GridHeader header = HeaderOfGrid(start);
    for (auto [key, count] : {std::pair("ncols", &columns_), {"nrows", &rows_}}) {
      const double given = header.values[key];
      if (!(given >= 1 && given <= INT32_MAX) || given != std::floor(given))
        Fail(Reason::kInvalidValue, "an ESRI grid begins with ", key,
             " and a whole number above 0");
      *count = static_cast<std::uint64_t>(given);
    }
    no_data_ = header.values.try_emplace("nodata_value", -9999).first->second;
    begin_ = {SkipLines(start, 0, header.lines), header.lines + 1};
    headers_ = {"x", "y", "value"};
    delimiter_ = ' ';
  }

 private:
  std::size_t Cut(std::string_view text, std::size_t least, bool last,
                  std::uint64_t& values) const override {
    const std::size_t end = EndOfRow(text, kWords, least);
    if (end == std::string_view::npos && !last) return end;
    SplitCsv(text.substr(0, end), kWords, 1,
             [&](std::span<const Cell> words, std::uint64_t /*line*/) { values += words.size(); });
    return end;
  }

  Rows Parse(const Part& part) const override {
    Rows rows;
    std::uint64_t count = part.begin.state;
    SplitCsv(part.text, kWords, part.begin.line,
             [&](std::span<const Cell> words, std::uint64_t line) {
               for (const Cell& word : words) {
                 const std::optional<double> value =
                     IsAmong(word.text, missing_, '.') ? no_data_ : NumberInGrid(word.text);
                 if (!value.has_value())
                   RejectCell(line, "value", Shown(word.text) + " is not a number");
                 if (count >= columns_ * rows_)
                   Fail(Reason::kInvalidValue, "line ", line, " goes on after ", Expected());
                 const std::uint64_t at = count++;
                 if (IsNoData(*value)) continue;
                 Block& block = AddRow(rows.blocks, line);
                 block.Add(0, {std::to_string(at % columns_)});
                 block.Add(1, {std::to_string(rows_ - 1 - at / columns_)});
                 block.Add(2, word);
               }
             });
    return rows;
  }

  void ExpectEnd(const Place& end) const override {
    if (end.state < columns_ * rows_)
      Fail(Reason::kInvalidValue, "it ends after ", WithThousands(end.state), " of ", Expected());
  }

  // The lowest f32 is a common no-data value, and is printed with varying precision, so compare
  // huge values approximately.
  bool IsNoData(double value) const {
    return value == no_data_ || (std::isnan(value) && std::isnan(no_data_)) ||
           (std::abs(no_data_) > 1e30 && std::abs(value / no_data_ - 1) < 1e-5);
  }

  std::string Expected() const {
    return internal::Cat("the ", WithThousands(columns_ * rows_),
                         " values that ncols and nrows call for");
  }

  std::vector<std::string> missing_;
  std::uint64_t columns_ = 0;
  std::uint64_t rows_ = 0;
  double no_data_ = 0;
};

}  // namespace

bool BeginsGrid(std::string_view start) {
  const GridHeader header = HeaderOfGrid(start);
  return header.values.contains("ncols") || header.values.contains("nrows");
}

std::unique_ptr<Sheet> OpenGrid(const TextFile& file, std::vector<std::string> missing) {
  return std::make_unique<GridSheet>(file, std::move(missing));
}

}  // namespace orrery::cli
