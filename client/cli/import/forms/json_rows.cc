#include "import/forms/json_rows.h"

#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"

#include "import/forms/text_file.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using internal::Fail;
using nlohmann::json;

// A prefix that turns the rest of an array into a whole array. Its empty object is not a row.
constexpr std::string_view kStartOfArray = "[{}";

// Lets us see how far the parser has read.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char& operator*() const { return **at; }
  Cursor& operator++() { return ++*at, *this; }
  bool operator==(const Cursor& other) const { return *at == *other.at; }

  const char** at;
};

// Turns the parser's plain values into cells. Numbers stay as they were written.
class Events : public json::json_sax_t {
 public:
  bool null() final { return Take({}); }
  bool boolean(bool value) final { return Take({value ? "true" : "false"}); }
  // The parser calls this only for numbers with a minus sign.
  bool number_integer(std::int64_t value) final {
    return Take({value == 0 ? "-0" : std::to_string(value)});
  }
  bool number_unsigned(std::uint64_t value) final { return Take({std::to_string(value)}); }
  bool number_float(double /*value*/, const std::string& text) final { return Take({text}); }
  bool string(std::string& text) final { return Take({text, Mark::kQuoted}); }
  bool binary(json::binary_t& /*bytes*/) final { return false; }

 private:
  virtual bool Take(Cell cell) = 0;
};

class ListEvents final : public Events {
 public:
  bool start_object(std::size_t /*size*/) override { return false; }
  bool key(std::string& /*name*/) override { return false; }
  bool end_object() override { return false; }
  bool start_array(std::size_t /*size*/) override { return !std::exchange(begun_, true); }
  bool end_array() override { return true; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

  std::vector<Element> elements;

 private:
  bool Take(Cell cell) override {
    elements.push_back({std::string(cell.text), cell.mark});
    return begun_;
  }

  bool begun_ = false;
};

class RowEvents final : public Events {
 public:
  RowEvents(std::string_view text, const JsonContext& context)
      : text_(text), context_(context), line_(context.line) {}

  JsonRows Read() && {
    const char* end = text_.data() + text_.size();
    const std::size_t last = text_.find_last_not_of(" \t\r\n");
    while (last != std::string_view::npos && offset() <= last)
      json::sax_parse(Cursor{&at_}, Cursor{&end}, this, json::input_format_t::json, false, true);
    return std::move(rows_);
  }

  bool start_object(std::size_t /*size*/) override {
    constexpr std::size_t kMostNesting = 32;
    if (in_list_ > 0) return true;
    if (prefixes_.size() == kMostNesting)
      Fail(Reason::kInvalidValue, "line ", Line(), " is nested more than ", kMostNesting, " deep");
    if (prefixes_.empty()) {
      key_.clear();
      if (offset() > added()) AddRow(rows_.blocks, Line());
    } else {
      key_ += '.';
    }
    prefixes_.push_back(key_.size());
    return true;
  }

  bool key(std::string& name) override {
    if (in_list_ == 0) key_.replace(prefixes_.back(), std::string::npos, name);
    return true;
  }

  bool end_object() override {
    if (in_list_ == 0) prefixes_.pop_back();
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (prefixes_.empty()) return !std::exchange(in_array_, true) || Take({"[", Mark::kList});
    if (in_list_++ == 0) list_begin_ = offset() - 1;
    return true;
  }

  bool end_array() override {
    if (in_list_ == 0) return in_array_ = false, true;
    return --in_list_ > 0 || Take({text_.substr(list_begin_, offset() - list_begin_), Mark::kList});
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& error) override {
    const std::size_t last = offset() - 1;
    const std::size_t line_begin = last == 0 ? 0 : text_.find_last_of("\r\n", last - 1) + 1;
    // Drop the parser's own line and column, which count from the value's start.
    std::string_view why = error.what();
    why.remove_prefix(why.find(why.find(": ") == std::string_view::npos ? "] " : ": ") + 2);
    Fail(Reason::kInvalidValue, "line ", context_.line - 1 + LineAt(text_, last), ", column ",
         last - line_begin + 1 + (line_begin == 0 ? context_.column - added() : 0), ": ",
         internal::Excerpt(why, 200));
  }

 private:
  std::size_t added() const { return context_.begins_in_array ? kStartOfArray.size() : 0; }
  std::size_t offset() const { return at_ - text_.data(); }

  std::uint64_t Line() {
    line_ += LineAt(text_.substr(counted_), offset() - counted_) - 1;
    counted_ = offset();
    return line_;
  }

  bool Take(Cell cell) override {
    if (in_list_ > 0) return true;
    if (prefixes_.empty())
      Fail(Reason::kInvalidValue, "line ", Line(),
           R"(: each row must be an object, such as {"x": 1}, and this one is )", Shown(cell.text));
    const auto [found, fresh] = columns_.try_emplace(key_, rows_.keys.size());
    if (fresh) rows_.keys.push_back(key_);
    if (cell.text.empty() && cell.mark == Mark::kBare) return true;
    Block& block = rows_.blocks.back();
    if (const Cells& cells = block[found->second];
        cells.size() > 0 && cells.row(cells.size() - 1) + 1U == block.lines.size())
      RejectCell(Line(), key_, "the row has this key twice");
    block.Add(found->second, cell);
    return true;
  }

  const std::string_view text_;
  const JsonContext context_;
  const char* at_ = text_.data();
  std::size_t counted_ = 0;  // Lines are counted up to here.
  std::uint64_t line_;

  JsonRows rows_;
  absl::flat_hash_map<std::string, std::size_t> columns_;
  std::string key_;
  std::vector<std::size_t> prefixes_;  // For each open object, where its keys begin in key_.
  bool in_array_ = false;              // Inside an array of rows.
  std::size_t in_list_ = 0;            // The nesting depth inside an array that is a cell.
  std::size_t list_begin_ = 0;
};

// Python writes NaN and the infinities bare, which JSON doesn't allow.
void QuoteNonNumbers(std::string& text) {
  if (text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos) return;
  std::string quoted;
  bool in_string = false;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t size = in_string && rest[0] == '\\' ? 2 : 1;
    in_string ^= rest[0] == '"';
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && rest.starts_with(word)) size = word.size();
    }
    const char* quote = size > 2 ? "\"" : "";
    quoted.append(quote).append(rest.substr(0, size)).append(quote);
    rest.remove_prefix(std::min(size, rest.size()));
  }
  text = std::move(quoted);
}

}  // namespace

JsonRows SplitJson(std::string_view text, const JsonContext& context) {
  std::string whole = internal::Cat(context.begins_in_array ? kStartOfArray : "", text,
                                    context.ends_in_array ? "]" : "");
  QuoteNonNumbers(whole);
  return RowEvents(whole, context).Read();
}

std::optional<std::vector<Element>> ReadList(std::string_view text) {
  ListEvents events;
  const char* at = text.data();
  const char* end = at + text.size();
  if (!json::sax_parse(Cursor{&at}, Cursor{&end}, &events)) return std::nullopt;
  return std::move(events.elements);
}

}  // namespace orrery::cli
