#include "import/forms/json_reader.h"

#include <algorithm>

#include "import/forms/geojson.h"
#include "import/forms/json_rows.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Fail;

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr const char* kJsonBlanks = " \t\r\n";

// The next bracket or brace that is in no string and no comment.
std::size_t FindBracket(std::string_view text, std::size_t at) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' || c == '}' || c == '[' || c == ']') return at;
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (c == '/' && text.substr(at, 2) == "//") {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (c == '/' && text.substr(at, 2) == "/*") {
      at = std::min(text.find("*/", at + 2), text.size()) + 1;
    }
  }
  return kNowhere;
}

bool Opens(char bracket) { return bracket == '{' || bracket == '['; }

// Returns the array under that key of the top-level object. Empty if there is none.
std::string_view ArrayUnder(std::string_view text, std::string_view quoted_key) {
  std::size_t begin = kNowhere;
  int depth = 0;
  for (std::size_t at = 0; (at = FindBracket(text, at)) != kNowhere; ++at) {
    depth += Opens(text[at]) ? 1 : -1;
    if (begin != kNowhere && depth == 1) return text.substr(begin, at + 1 - begin);
    if (text[at] != '[' || depth != 2) continue;
    const std::string_view before = text.substr(0, text.find_last_not_of(" \t\r\n:", at - 1) + 1);
    if (before.ends_with(quoted_key)) begin = at;
  }
  return {};
}

Cell OnlyCell(const JsonRows& row, std::size_t column) {
  return row.blocks[0][column].size() > 0 ? row.blocks[0][column][0] : Cell();
}

Preamble PreambleOf(const JsonRows& line) {
  constexpr std::string_view kResources = "resources.";
  Preamble preamble;
  preamble.resources.lines = line.blocks[0].lines;
  for (std::size_t i = 0; i < line.keys.size(); ++i) {
    const std::string& key = line.keys[i];
    const Cell cell = OnlyCell(line, i);
    if (key == kExportKey && cell.text != Cat(kExportVersion))
      Fail(Reason::kUnsupportedFormat, "it is an export of version ", Shown(cell.text),
           ", from a newer release");
    if (key.starts_with(kResources)) {
      preamble.resources.Add(preamble.resource_headers.size(), cell);
      preamble.resource_headers.push_back(key.substr(kResources.size()));
    }
    if (key != "types" && key != "systems") continue;
    const auto statements = ReadList(cell.text);
    if (!statements.has_value()) RejectCell(1, key, "it must be a list of statements");
    for (const Element& statement : *statements) {
      key == "types" ? (void)preamble.types.append(statement.text).append("\n")
                     : preamble.systems.push_back(statement.text);
    }
  }
  return preamble;
}

// Fails for a wrapper such as {"rows": [{…}, {…}]}, which would otherwise be one entity with a long
// string.
void ExpectNoWrapper(const JsonRows& row) {
  for (std::size_t i = 0; i < row.keys.size(); ++i) {
    const Cell cell = OnlyCell(row, i);
    if (cell.mark != Mark::kList || cell.text[cell.text.find_first_not_of("[ \t\r\n")] != '{')
      continue;
    Fail(Reason::kInvalidValue, "it is one object, whose rows seem to be under ",
         Shown(row.keys[i]), "; import that array alone, as jq can cut it out");
  }
}

// Place::state is 1 inside an array of rows.
class JsonSheet final : public Sheet {
 public:
  explicit JsonSheet(const TextFile& file) : Sheet(file) {
    const Part first = PartFrom({}, 0);
    if (first.text.find_first_not_of(kJsonBlanks) == kNowhere)
      Fail(Reason::kInvalidValue, "it is empty");
    const bool alone =
        file.Read(first.end.offset, 1 << 16).find_first_not_of("] \t\r\n") == kNowhere;
    if (alone && first.end.state == 0 && FindFeatures(first)) return;
    const JsonRows row = Split(first);
    if (std::ranges::count(row.keys, kExportKey) > 0) {
      preamble_ = PreambleOf(row);
      begin_ = first.end;
    } else if (alone) {
      ExpectNoWrapper(row);
    }
  }

 private:
  // If the file is a FeatureCollection, its features become the rows.
  bool FindFeatures(const Part& whole) {
    const std::string_view text = whole.text;
    const std::string_view features = ArrayUnder(text, "\"features\"");
    if (features.empty()) return false;
    const std::string_view before = text.substr(0, features.data() - text.data());
    const std::string lines(LineAt(features, features.size()) - 1, '\n');
    const JsonRows rest =
        SplitJson(Cat(before, "[", lines, "]", text.substr(before.size() + features.size())), {});
    const auto type = std::ranges::find(rest.keys, "type");
    if (type == rest.keys.end() ||
        OnlyCell(rest, type - rest.keys.begin()).text != "FeatureCollection")
      return false;
    begin_ = After({}, before);
    end_ = before.size() + features.size();
    return features_ = true;
  }

  std::size_t Cut(std::string_view text, std::size_t least, bool last,
                  std::uint64_t& in_array) const override {
    bool array = in_array != 0;
    auto depth = static_cast<std::int64_t>(in_array);
    for (std::size_t at = 0; (at = FindBracket(text, at)) != kNowhere; ++at) {
      if (depth == 0) array = text[at] == '[';
      depth += Opens(text[at]) ? 1 : -1;
      // At the very end, the parser must see that the array is not closed.
      if (text[at] != '}' || depth != (array ? 1 : 0) || at < least ||
          (last && array && at + 1 == text.size()))
        continue;
      in_array = depth;
      return at + 1;
    }
    if (last) in_array = 0;
    return kNowhere;
  }

  static JsonRows Split(const Part& part) {
    return SplitJson(part.text, {part.begin.line, part.begin.column, part.begin.state != 0,
                                 part.end.state != 0});
  }

  Rows Parse(const Part& part) const override {
    JsonRows rows = Split(part);
    if (features_) MakePoints(rows);
    return {std::move(rows.blocks), std::move(rows.keys)};
  }

  bool features_ = false;
};

}  // namespace

std::unique_ptr<Sheet> OpenJson(const TextFile& file) { return std::make_unique<JsonSheet>(file); }

}  // namespace orrery::cli
