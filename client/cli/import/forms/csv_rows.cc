#include "import/forms/csv_rows.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <deque>
#include <exception>

#include "import/forms/text_file.h"
#include "orrery/internal/failure.h"

namespace orrery::cli {
namespace {

using internal::Fail;

constexpr const char* kNoQuotes = "; if quotes are only text in this file, give --quote none";

bool IsBlank(char c) { return c == ' ' || c == '\t'; }
bool EndsLine(char c) { return c == '\n' || c == '\r'; }

// For text in which each line is one row. `split` adds the cells from `at` on, and advances `at` to
// the line's end.
template <class F>
void SplitLines(std::string_view text, std::uint64_t line, RowVisitor visit, F split) {
  std::vector<Cell> cells;
  for (const char *at = text.data(), *end = at + text.size(); at < end; ++line, cells.clear()) {
    split(at, end, line, cells);
    visit(cells, line);
    at +=
        std::min<std::ptrdiff_t>(end - at, end - at > 1 && at[0] == '\r' && at[1] == '\n' ? 2 : 1);
  }
}

// The loop that finds a cell's end also computes its Shape.
class PlainSplitter {
 public:
  explicit PlainSplitter(char delimiter) : delimiter_(delimiter) {
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const char c = static_cast<char>(i);
      tallies_[i] = c == delimiter || EndsLine(c) ? kEndsCell : TallyOf(c);
    }
  }

  void operator()(const char*& line, const char* end, std::uint64_t /*number*/,
                  std::vector<Cell>& cells) const {
    for (const char* at = line;; ++at) {
      const char* first = at;
      unsigned tally = 0;
      for (unsigned one = 0;
           at < end && (one = tallies_[static_cast<unsigned char>(*at)]) != kEndsCell; ++at)
        tally += one;
      const char* last = at;
      for (; first < last && IsBlank(*first); ++first) tally -= kOneOther;
      for (; first < last && IsBlank(last[-1]); --last) tally -= kOneOther;
      const bool more = at < end && *at == delimiter_;
      if (more || first < last || !cells.empty()) {
        Cell& cell = cells.emplace_back();
        cell.text = {first, last};
        cell.shape = ShapeOf({first, last}, tally);
      }
      if (more) continue;
      line = at;
      return;
    }
  }

 private:
  static constexpr std::uint16_t kEndsCell = 0xFFFF;

  char delimiter_;
  std::array<std::uint16_t, 256> tallies_;
};

void SplitAtBlanks(const char*& at, const char* end, bool quotes, std::uint64_t line,
                   std::vector<Cell>& cells) {
  const auto ends_cell = [&](const char* place) {
    return place == end || IsBlank(*place) || EndsLine(*place);
  };
  while (true) {
    while (at < end && IsBlank(*at)) ++at;
    if (ends_cell(at)) return;
    const char* first = at++;
    if (!quotes || *first != '"') {
      while (!ends_cell(at)) ++at;
      cells.push_back({{first, at}});
      continue;
    }
    while (at < end && !EndsLine(*at) && (*at != '"' || !ends_cell(at + 1))) ++at;
    if (at == end || *at != '"') {
      Fail(Reason::kInvalidValue, "line ", line, ", column ", cells.size() + 1, ": ",
           Shown({first + 1, at}), " opens a quote that is never closed", kNoQuotes);
    }
    cells.push_back({{first + 1, at++}, Mark::kQuoted});
  }
}

class Splitter {
 public:
  Splitter(char delimiter, std::uint64_t line, RowVisitor visit)
      : visit_(visit), line_(line), row_line_(line) {
    csv_init(&parser_, kStrict);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, 1 << 16);
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  void Run(std::string_view text) {
    constexpr std::size_t kStepBytes = 1 << 16;
    rest_ = text;
    while (!text.empty()) {
      const std::string_view step = text.substr(0, kStepBytes);
      const std::size_t done = Feed(step);
      text.remove_prefix(done);
      if (done == step.size()) continue;
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
      if (parser_.quoted != 0)
        Refuse("has text after its closing quote; inside quotes, a quote is written twice");
      // A quote inside an unquoted cell, as in 5" pipe, is only text.
      csv_set_opts(&parser_, CSV_REPALL_NL);
      text.remove_prefix(Feed(text.substr(0, 1)));
      csv_set_opts(&parser_, kStrict);
    }
    if (csv_fini(&parser_, OnCell, OnRow, this) != 0) Refuse("opens a quote that is never closed");
    if (error_ != nullptr) std::rethrow_exception(error_);
  }

 private:
  static constexpr int kStrict = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;

  std::size_t Feed(std::string_view text) {
    const std::size_t done = csv_parse(&parser_, text.data(), text.size(), OnCell, OnRow, this);
    if (error_ != nullptr) std::rethrow_exception(error_);
    return done;
  }

  [[noreturn]] void Refuse(const char* why) const {
    Fail(Reason::kInvalidValue, "line ", line_, ", column ", cells_.size() + 1, ": ",
         Shown({reinterpret_cast<const char*>(parser_.entry_buf), parser_.entry_pos}), " ", why,
         kNoQuotes);
  }

  void SkipBlanks() {
    while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\t') &&
           rest_[0] != static_cast<char>(parser_.delim_char))
      rest_.remove_prefix(1);
  }

  // The parser doesn't say whether a cell had quotes, so track its position in the source text.
  void AddCell(std::string_view text) {
    SkipBlanks();
    if (rest_.starts_with('"')) {
      const std::size_t doubled = std::count(text.begin(), text.end(), '"');
      line_ += LineAt(text, text.size()) - 1;
      cells_.push_back({doubled == 0 ? rest_.substr(1, text.size())
                                     : std::string_view(unescaped_.emplace_back(text)),
                        Mark::kQuoted});
      rest_.remove_prefix(std::min(rest_.size(), text.size() + doubled + 2));
    } else {
      const std::size_t size = std::min(rest_.size(), text.size());
      cells_.emplace_back().text = {rest_.data(), size};
      rest_.remove_prefix(size);
    }
    SkipBlanks();
    if (rest_.starts_with(static_cast<char>(parser_.delim_char))) rest_.remove_prefix(1);
  }

  static void OnCell(void* data, std::size_t size, void* self) {
    static_cast<Splitter*>(self)->AddCell({static_cast<const char*>(data), size});
  }

  // No exception may pass through the C library.
  static void OnRow(int end, void* self) {
    Splitter& to = *static_cast<Splitter*>(self);
    const bool second_half = to.after_return_ && to.cells_.empty() && to.rest_.starts_with('\n');
    to.after_return_ = end == '\r';
    to.SkipBlanks();
    to.rest_.remove_prefix(to.rest_.empty() ? 0 : 1);
    if (second_half) return;
    try {
      if (to.error_ == nullptr) to.visit_(to.cells_, to.row_line_);
    } catch (...) {
      to.error_ = std::current_exception();
    }
    to.cells_.clear();
    to.unescaped_.clear();
    to.row_line_ = ++to.line_;
  }

  csv_parser parser_{};
  RowVisitor visit_;
  std::uint64_t line_;
  std::uint64_t row_line_;
  bool after_return_ = false;
  std::string_view rest_;  // After the last cell.
  std::vector<Cell> cells_;
  std::deque<std::string> unescaped_;
  std::exception_ptr error_;
};

}  // namespace

void SplitCsv(std::string_view text, Dialect dialect, std::uint64_t line, RowVisitor visit) {
  const auto at_blanks = [=](const char*& at, const char* end, std::uint64_t number,
                             std::vector<Cell>& cells) {
    SplitAtBlanks(at, end, dialect.quotes, number, cells);
  };
  if (dialect.blanks) return SplitLines(text, line, visit, at_blanks);
  if (!dialect.quotes || text.find('"') == std::string_view::npos)
    return SplitLines(text, line, visit, PlainSplitter(dialect.delimiter));
  Splitter(dialect.delimiter, line, visit).Run(text);
}

std::size_t EndOfRow(std::string_view text, Dialect dialect, std::size_t least) {
  constexpr std::size_t kNone = std::string_view::npos;
  const auto opens = [&](std::size_t quote) {
    while (quote > 0 && IsBlank(text[quote - 1]) && text[quote - 1] != dialect.delimiter) --quote;
    return quote == 0 || text[quote - 1] == dialect.delimiter || EndsLine(text[quote - 1]);
  };
  std::size_t end = text.find_first_of("\r\n", least);
  // `at` is outside quotes.
  for (std::size_t at = 0; dialect.quotes && !dialect.blanks && end != kNone;) {
    const std::size_t quote = text.substr(0, end).find('"', at);
    if (quote == kNone) break;
    at = quote + 1;
    for (bool inside = opens(quote); inside; at += inside ? 2 : 1) {
      if ((at = text.find('"', at)) == kNone) return kNone;
      inside = text.substr(at, 2) == "\"\"";
    }
    if (at > end) end = text.find_first_of("\r\n", at);
  }
  return end == kNone || end + 1 == text.size() ? kNone : SkipLines(text, end, 1);
}

}  // namespace orrery::cli
