#include <algorithm>
#include <array>

#include "syntax/query_parser.h"

namespace orrery::internal {

ast::Select QueryParser::Select() {
  ast::Select select;
  select.distinct = !tokens_.Is(".", 1) && tokens_.Accept("DISTINCT");
  do {
    ast::Select::Item& item = select.items.emplace_back();
    if (tokens_.Is("*")) {
      Draft star = Begin(ast::Expr::Kind::kStar);
      tokens_.Take();
      item.value = Finish(std::move(star));
      continue;
    }
    item.value = Expression();
    if (tokens_.Accept("AS")) item.alias = tokens_.ExpectName("a name for the column");
    if (item.alias.has_value() && tokens_.mentions() != nullptr)
      tokens_.mentions()->push_back({Mention::Kind::kAlias, *item.alias});
  } while (tokens_.Accept(","));
  while (CoverageClause(select.coverage) || SelectClause(select)) {
  }
  return select;
}

ast::Select QueryParser::Entities(Span span) {
  auto id = std::make_unique<ast::Expr>();
  id->kind = ast::Expr::Kind::kPath;
  id->span = span;
  id->name = {"id", span};
  ast::Select select;
  select.items.push_back({std::move(id), std::nullopt});
  while (CoverageClause(select.coverage) || SelectClause(select)) {
  }
  return select;
}

ast::Select QueryParser::Events() {
  Draft event = Begin(ast::Expr::Kind::kPath);
  event->name = Component();
  ast::Select select;
  select.items.push_back({Finish(std::move(event)), std::nullopt});
  while (CoverageClause(select.coverage) || SelectClause(select)) {
  }
  return select;
}

bool QueryParser::SelectClause(ast::Select& select) {
  const auto single = [&](std::string_view keyword, ast::ExprPtr& value) {
    if (value != nullptr || !tokens_.Accept(keyword)) return false;
    value = Expression();
    return true;
  };
  if (single("SAMPLE", select.sample)) {
    select.sample_site = sites_++;
    return true;
  }
  if (select.group_by.empty() && tokens_.Accept("GROUP")) {
    tokens_.Expect("BY");
    do {
      select.group_by.push_back(Expression());
    } while (tokens_.Accept(","));
    return true;
  }
  if (select.order_by.empty() && tokens_.Accept("ORDER")) {
    tokens_.Expect("BY");
    select.order_by = Order();
    return true;
  }
  if (select.limit == nullptr && tokens_.Is("LIMIT") && tokens_.Is("ALL", 1) && !tokens_.Is(".", 2))
    return tokens_.Accept("LIMIT") && tokens_.Accept("ALL");
  return single("HAVING", select.having) || single("LIMIT", select.limit) ||
         single("OFFSET", select.offset);
}

std::vector<ast::Select::Order> QueryParser::Order() {
  std::vector<ast::Select::Order> keys;
  do {
    ast::Select::Order& order = keys.emplace_back();
    order.value = Expression();
    order.descending = !tokens_.Accept("ASC") && tokens_.Accept("DESC");
    if (!tokens_.Accept("NULLS")) continue;
    order.nulls_first = tokens_.Accept("FIRST");
    if (!order.nulls_first) tokens_.Expect("LAST");
  } while (tokens_.Accept(","));
  return keys;
}

void QueryParser::Over(ast::Expr& call) {
  const Nested nested(*this);
  tokens_.Expect("OVER");
  tokens_.Expect("(");
  ast::Over over;
  if (tokens_.Accept("PARTITION")) {
    tokens_.Expect("BY");
    do {
      over.partition_by.push_back(Expression());
      call.height = std::max(call.height, over.partition_by.back()->height + 1);
    } while (tokens_.Accept(","));
  }
  if (tokens_.Accept("ORDER")) {
    tokens_.Expect("BY");
    over.order_by = Order();
    for (const ast::Select::Order& key : over.order_by)
      call.height = std::max(call.height, key.value->height + 1);
  }
  if (!tokens_.Accept(")"))
    tokens_.Unexpected("PARTITION BY, ORDER BY or ')'; a window takes no frame",
                       {"PARTITION", "ORDER"});
  call.over = std::make_unique<const ast::Over>(std::move(over));
}

ast::Coverage QueryParser::Coverage() {
  ast::Coverage coverage;
  while (CoverageClause(coverage)) {
  }
  return coverage;
}

bool QueryParser::CoverageClause(ast::Coverage& coverage) {
  if (coverage.where == nullptr && tokens_.Accept("WHERE")) {
    coverage.where = Expression();
    return true;
  }
  const bool without = tokens_.Accept("WITHOUT");
  if (!without && !tokens_.Accept("WITH")) return false;
  do {
    Filter(1, coverage.filter);
    if (without) coverage.filter.push_back({FilterOp::kNot});
  } while (tokens_.Accept(","));
  return true;
}

// Level 0 joins with commas, and occurs only in parentheses. At the top level, commas separate
// conditions.
void QueryParser::Filter(std::size_t level, std::vector<ast::FilterWord>& words) {
  static constexpr std::array<std::pair<std::string_view, FilterOp>, 4> kJoiners = {
      {{",", FilterOp::kAnd},
       {"OR", FilterOp::kOr},
       {"XOR", FilterOp::kXor},
       {"AND", FilterOp::kAnd}}};
  if (level < kJoiners.size()) {
    Filter(level + 1, words);
    while (tokens_.Accept(kJoiners[level].first)) {
      Filter(level + 1, words);
      words.push_back({kJoiners[level].second});
    }
    return;
  }
  const Nested nested(*this);
  Begin(ast::Expr::Kind::kPath);  // Counts the term.
  if (tokens_.Accept("NOT")) {
    Filter(level, words);
    words.push_back({FilterOp::kNot});
  } else if (tokens_.Accept("(")) {
    Filter(0, words);
    tokens_.Expect(")");
  } else {
    words.push_back({FilterOp::kHas, Component()});
  }
}

}  // namespace orrery::internal
