#include "syntax/renaming.h"

#include <algorithm>
#include <cctype>

#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

// Unquoted and without a field, these words never name a component.
bool IsBuiltInWord(std::string_view word) {
  return word == "id" || word == "name" || word == "tick" || word == "dt" || word == "index";
}

std::string Replaced(std::string_view text, const std::vector<Span>& spans,
                     const std::string& spelling) {
  std::string replaced;
  std::size_t copied = 0;
  for (const Span span : spans) {
    replaced += text.substr(copied, span.begin - copied);
    // A quoted name may have had no space around it, so add spaces where needed.
    const bool was_quoted = text[span.begin] == '"';
    if (was_quoted && span.begin > 0 && std::isalnum(text[span.begin - 1]) != 0) replaced += ' ';
    replaced += spelling;
    copied = span.end;
    if (was_quoted && copied < text.size() && std::isalnum(text[copied]) != 0) replaced += ' ';
    ExpectRoomForText(replaced.size());
  }
  return replaced += text.substr(copied);
}

}  // namespace

std::string WithComponentRenamed(std::string_view text, Fragment fragment, std::string_view from,
                                 std::string_view to) {
  std::vector<Span> spans;
  const Mention* alias = nullptr;
  const std::vector<Mention> mentions = MentionsIn(text, fragment);
  bool has_word = false;
  for (const Mention& mention : mentions) {
    const ast::Name& name = mention.name;
    const bool word = mention.kind == Mention::Kind::kWord;
    if (mention.kind == Mention::Kind::kAlias) {
      if (name.text == from || name.text == to) alias = &mention;
    } else if (name.text == from && !(word && !name.quoted && IsBuiltInWord(from))) {
      spans.push_back(name.span);
      has_word |= word;
    }
  }
  if (alias != nullptr && has_word) {
    Fail(Reason::kInUse, "it also has a column called ", alias->name.text,
         "; replace it in the same script, before the rename");
  }
  const bool needs_quotes = IsBuiltInWord(to) || FieldType::Parse(to).has_value() ||
                            EqualsIgnoringCase(to, "outer") || EqualsIgnoringCase(to, "named");
  return Replaced(text, spans, needs_quotes ? Cat("\"", to, "\"") : QuoteName(to));
}

std::string WithFieldRenamed(std::string_view condition, std::string_view from,
                             std::string_view to) {
  std::vector<Span> spans;
  for (const Mention& mention : MentionsIn(condition, Fragment::kExpression)) {
    if (mention.field.text == from) spans.push_back(mention.field.span);
  }
  return Replaced(condition, spans, QuoteFieldName(to));
}

}  // namespace orrery::internal
