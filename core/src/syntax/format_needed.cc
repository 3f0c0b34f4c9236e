#include "syntax/format_needed.h"

#include <algorithm>

#include "orrery/internal/text.h"
#include "syntax/parser.h"
#include "syntax/tokens.h"

namespace orrery::internal {

bool NeedsFormat2(std::string_view text) {
  Tokens tokens{Source(text)};
  const auto is_any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return tokens.Is(word); });
  };
  for (; tokens.Peek().kind != Token::Kind::kEnd; tokens.Take()) {
    if (is_any({"&", "|", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "||="}))
      return true;
    if (tokens.Is("(", 1) && is_any({"pick",
                                     "random_int",
                                     "alive",
                                     "norm",
                                     "unit",
                                     "dot",
                                     "displacement",
                                     "descendants",
                                     "ancestors",
                                     "reachable",
                                     "depth",
                                     "year",
                                     "month",
                                     "day",
                                     "day_of_year",
                                     "make_date",
                                     "poisson",
                                     "binomial",
                                     "negative_binomial",
                                     "exponential",
                                     "gamma",
                                     "beta",
                                     "lognormal",
                                     "median",
                                     "quantile",
                                     "corr",
                                     "arg_min",
                                     "arg_max",
                                     "lag",
                                     "lead",
                                     "caller"}))
      return true;
    if ((tokens.Is("DATE") && tokens.Peek(1).kind == Token::Kind::kString) ||
        (is_any({"::", "AS"}) && tokens.Is("DATE", 1)))
      return true;
    // A field may have one of these names. That false positive is harmless, since format 2 holds it
    // too.
    if (is_any({"ESCAPE", "extract", "substring", "trunc"}) ||
        (tokens.Is("LIMIT") && tokens.Is("ALL", 1)))
      return true;
    if (tokens.Is(".", 1) && (tokens.Is(")") || tokens.Peek().kind == Token::Kind::kParameter))
      return true;
  }
  // An initializer doesn't parse as a system, and needs no further checks.
  const auto system = Catch([&] { return ParseSystem(std::string(text)); });
  const auto is_whole = [](const ast::Initializer& one) { return one.value != nullptr; };
  return system.ok() &&
         std::ranges::any_of((*system)->statements, [&](const ast::Statement& statement) {
           const auto* spawn = std::get_if<ast::Spawn>(&statement.body);
           const auto* add = std::get_if<ast::Add>(&statement.body);
           return statement.is_program ||
                  (spawn != nullptr && std::ranges::any_of(spawn->components, is_whole)) ||
                  (add != nullptr && std::ranges::any_of(add->components, is_whole));
         });
}

}  // namespace orrery::internal
