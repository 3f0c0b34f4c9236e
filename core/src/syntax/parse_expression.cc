#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/query_parser.h"

namespace orrery::internal {
namespace {

using ast::ExprPtr;
using ExprKind = ast::Expr::Kind;

// As in PostgreSQL, from lowest to highest.
enum Precedence {
  kNone,
  kOr,
  kXor,
  kAnd,
  kNot,
  kIs,
  kCompare,
  kMember,
  kConcat,
  kSum,
  kProduct,
  kPower,
  kSign
};

constexpr std::string_view kDrawingFunctions[] = {
    "random",      "normal", "random_int", "pick",     "poisson", "binomial", "negative_binomial",
    "exponential", "gamma",  "beta",       "lognormal"};

}  // namespace

QueryParser::Nested::Nested(QueryParser& parser) : parser_(parser) {
  if (parser_.depth_ >= kMaxNesting) {
    parser_.tokens_.source().Fail(parser_.tokens_.Peek().span, Reason::kLimitExceeded,
                                  "this is nested more than ", kMaxNesting, " deep");
  }
  ++parser_.depth_;
}

QueryParser::Draft QueryParser::Begin(ExprKind kind) {
  auto draft = std::make_unique<ast::Expr>();
  draft->kind = kind;
  draft->span = tokens_.Peek().span;
  if (++terms_ > kMaxStatementTerms) {
    tokens_.source().Fail(draft->span, Reason::kLimitExceeded, "a statement can have at most ",
                          kMaxStatementTerms, " terms");
  }
  return draft;
}

QueryParser::Draft QueryParser::Wrap(ExprKind kind, ExprPtr first) {
  Draft draft = Begin(kind);
  draft->span = first->span;
  draft->args.push_back(std::move(first));
  return draft;
}

ExprPtr QueryParser::Finish(Draft draft) {
  draft->span = tokens_.Since(draft->span.begin);
  for (const ExprPtr& arg : draft->args) {
    if (arg != nullptr) draft->height = std::max(draft->height, arg->height + 1);
  }
  if (draft->name.isotope != nullptr)
    draft->height = std::max(draft->height, draft->name.isotope->height + 1);
  if (draft->height > kMaxNesting) {
    tokens_.source().Fail(draft->span, Reason::kLimitExceeded, "this is nested more than ",
                          kMaxNesting, " deep");
  }
  tallest_ = std::max(tallest_, draft->height);
  return draft;
}

ExprPtr QueryParser::Binary(int least) {
  const Nested nested(*this);
  ExprPtr left = Prefix();
  for (int precedence = 0; (precedence = NextPrecedence()) > least;) {
    left = Infix(std::move(left), precedence);
  }
  return left;
}

int QueryParser::NextPrecedence() {
  static constexpr std::pair<std::string_view, Precedence> kOperators[] = {
      {"OR", kOr},          {"XOR", kXor},    {"AND", kAnd},      {"IS", kIs},
      {"=", kCompare},      {"!=", kCompare}, {"<", kCompare},    {"<=", kCompare},
      {">", kCompare},      {">=", kCompare}, {"IN", kMember},    {"LIKE", kMember},
      {"BETWEEN", kMember}, {"||", kConcat},  {"ILIKE", kMember}, {"NOT", kMember},
      {"+", kSum},          {"-", kSum},      {"*", kProduct},    {"/", kProduct},
      {"%", kProduct},      {"^", kPower},    {"&", kConcat},     {"|", kConcat},
      {"<<", kConcat},      {">>", kConcat}};
  for (const auto& [text, precedence] : kOperators) {
    if (tokens_.Is(text)) return precedence;
  }
  return kNone;
}

ExprPtr QueryParser::Infix(ExprPtr left, int precedence) {
  if (precedence == kIs) return Is(std::move(left));
  if (precedence == kMember) return Membership(std::move(left));
  if (precedence == kAnd || precedence == kOr) {
    Draft chain = Wrap(precedence == kAnd ? ExprKind::kAnd : ExprKind::kOr, std::move(left));
    while (tokens_.Accept(precedence == kAnd ? "AND" : "OR"))
      chain->args.push_back(Binary(precedence));
    return Finish(std::move(chain));
  }
  Draft draft = Wrap(ExprKind::kBinary, std::move(left));
  const Token symbol = tokens_.Take();
  draft->name = {absl::AsciiStrToLower(symbol.text), symbol.span};
  draft->args.push_back(Binary(precedence));
  if (precedence == kCompare && NextPrecedence() == kCompare) {
    tokens_.source().Fail(tokens_.Peek().span, Reason::kSyntax,
                          "comparisons don't chain; use AND or BETWEEN");
  }
  return Finish(std::move(draft));
}

ExprPtr QueryParser::Is(ExprPtr left) {
  tokens_.Take();
  bool negated = tokens_.Accept("NOT");
  Draft draft = Wrap(ExprKind::kBinary, std::move(left));
  draft->name = {"is", draft->span};
  if (tokens_.Accept("NULL")) {
    draft->kind = ExprKind::kIsNull;
  } else if (tokens_.Is("TRUE") || tokens_.Is("FALSE")) {
    draft->args.push_back(Word());
  } else if (tokens_.Accept("DISTINCT")) {
    tokens_.Expect("FROM");
    draft->args.push_back(Binary(kIs));
    negated = !negated;
  } else {
    tokens_.Unexpected("NULL, TRUE, FALSE or DISTINCT FROM");
  }
  ExprPtr test = Finish(std::move(draft));
  return negated ? Finish(Wrap(ExprKind::kNot, std::move(test))) : std::move(test);
}

ExprPtr QueryParser::Membership(ExprPtr left) {
  const bool negated = tokens_.Accept("NOT");
  Draft draft = Wrap(ExprKind::kBinary, std::move(left));
  if (tokens_.Accept("BETWEEN")) {
    draft->kind = ExprKind::kBetween;
    draft->args.push_back(Binary(kMember));
    tokens_.Expect("AND");
    draft->args.push_back(Binary(kMember));
  } else if (tokens_.Accept("IN")) {
    draft->kind = ExprKind::kIn;
    if (AtSubquery()) {
      Subquery(*draft);
    } else if (tokens_.Peek().kind == Token::Kind::kParameter) {
      draft->args.push_back(Primary());
    } else if (tokens_.Peek().kind == Token::Kind::kWord && tokens_.Is("(", 1)) {
      draft->kind = ExprKind::kInCall;
      draft->args.push_back(Call());
    } else {
      tokens_.Expect("(");
      List(*draft, ")");
    }
  } else if (tokens_.Is("LIKE") || tokens_.Is("ILIKE")) {
    const Token word = tokens_.Take();
    draft->name = {absl::AsciiStrToLower(word.text), word.span};
    draft->args.push_back(Binary(kMember));
    if (tokens_.Accept("ESCAPE")) draft->args.push_back(Binary(kMember));
  } else {
    tokens_.Unexpected("IN, BETWEEN or LIKE");
  }
  ExprPtr test = Finish(std::move(draft));
  return negated ? Finish(Wrap(ExprKind::kNot, std::move(test))) : std::move(test);
}

ExprPtr QueryParser::Prefix() {
  const bool is_not = tokens_.Is("NOT") && !tokens_.Is(".", 1) && !tokens_.Is("?", 1);
  if (tokens_.Accept("+")) return Binary(kSign);
  if (!is_not && !tokens_.Is("-")) return Operand();
  // Parse the sign as part of the literal, since the minimum i64 has no positive counterpart.
  if (!is_not && tokens_.Peek(1).kind == Token::Kind::kInteger && !tokens_.Is("::", 2)) {
    return Literal(true);
  }
  Draft draft = Begin(is_not ? ExprKind::kNot : ExprKind::kNegate);
  tokens_.Take();
  draft->args.push_back(Binary(is_not ? kNot : kSign));
  return Finish(std::move(draft));
}

ExprPtr QueryParser::Operand() {
  ExprPtr operand = Primary();
  while (true) {
    if (tokens_.Accept("->")) {
      operand = Path(Wrap(ExprKind::kPath, std::move(operand)));
    } else if (tokens_.Accept("[")) {
      Draft element = Wrap(ExprKind::kElement, std::move(operand));
      element->args.push_back(Expression());
      tokens_.Expect("]");
      operand = Finish(std::move(element));
    } else if (tokens_.Accept(".")) {
      Draft member = Wrap(ExprKind::kMember, std::move(operand));
      member->field = tokens_.ExpectFieldName();
      operand = Finish(std::move(member));
    } else if (tokens_.Accept("::")) {
      Draft cast = Wrap(ExprKind::kCast, std::move(operand));
      cast->type = CastType();
      operand = Finish(std::move(cast));
    } else {
      return operand;
    }
  }
}

ExprPtr QueryParser::Primary() {
  if (tokens_.IsName()) return Word();
  if (AtSubquery()) {
    Draft draft = Begin(ExprKind::kSubquery);
    Subquery(*draft);
    return Finish(std::move(draft));
  }
  if (tokens_.Is("(")) {
    const std::uint32_t begin = tokens_.Take().span.begin;
    ExprPtr inner = Expression();
    tokens_.Expect(")");
    const_cast<ast::Expr&>(*inner).span = tokens_.Since(begin);
    return inner;
  }
  if (tokens_.Is("[")) {
    Draft draft = Begin(ExprKind::kArray);
    tokens_.Take();
    List(*draft, "]");
    return Finish(std::move(draft));
  }
  return Literal(false);
}

ExprPtr QueryParser::Literal(bool negative) {
  Draft draft = Begin(ExprKind::kLiteral);
  if (negative) tokens_.Take();
  const Token::Kind kind = tokens_.Peek().kind;
  if (kind == Token::Kind::kSymbol || kind == Token::Kind::kEnd) tokens_.Unexpected("a value");
  const Token token = tokens_.Take();
  const std::string text = negative ? "-" + token.text : token.text;
  const auto read = [&](auto number, const char* advice) {
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
      tokens_.source().Fail(tokens_.Since(draft->span.begin), Reason::kInvalidValue, Excerpt(text),
                            " is out of range", advice);
    }
    draft->value = number;
  };
  constexpr const char* kIntegerAdvice = " for a 64-bit integer; write it as a float";
  draft->name = {text, token.span};
  switch (kind) {
    case Token::Kind::kInteger:
      negative ? read(std::int64_t(), kIntegerAdvice) : read(std::uint64_t(), kIntegerAdvice);
      break;
    case Token::Kind::kFloat:
      read(double(), " for f64");
      break;
    case Token::Kind::kBytes:
      draft->value = Bytes(text.begin(), text.end());
      break;
    case Token::Kind::kHandle:
      draft->value = Entity::Parse(text).value_or(Entity());
      break;
    case Token::Kind::kParameter:
      if (variables_ != nullptr && variables_->Has(text)) {
        draft->kind = ExprKind::kVariable;
        met_variable_ = true;
      } else {
        if (variables_ != nullptr && variables_->Had(text)) {
          tokens_.source().Fail(
              token.span, Reason::kInvalidStatement, "the variable $", Excerpt(text),
              " is not known here; it lasts from its LET to the end of its block");
        }
        draft->kind = ExprKind::kParameter;
        parameters_.push_back(draft->name);
      }
      break;
    case Token::Kind::kEntityName:
      draft->kind = ExprKind::kEntityName;
      break;
    default:
      draft->value = text;
  }
  return Finish(std::move(draft));
}

ExprPtr QueryParser::Word() {
  if (subqueries_ > 0 && tokens_.Is("OUTER") && tokens_.Is(".", 1)) {
    Draft draft = Begin(ExprKind::kPath);
    for (; draft->outer < subqueries_ && tokens_.Is(".", 1) && tokens_.Accept("OUTER");
         ++draft->outer)
      tokens_.Take();
    return Path(std::move(draft));
  }
  // A word before `.` or `?` is a component, even if it is a keyword.
  if (tokens_.Peek().kind == Token::Kind::kQuotedName || tokens_.Is(".", 1) || tokens_.Is("?", 1)) {
    return Path(Begin(ExprKind::kPath));
  }
  if (tokens_.Is("CASE")) return Case();
  if (tokens_.Is("TRUE") || tokens_.Is("FALSE") || tokens_.Is("NULL")) {
    Draft draft = Begin(ExprKind::kLiteral);
    if (!tokens_.Is("NULL")) draft->value = tokens_.Is("TRUE");
    tokens_.Take();
    return Finish(std::move(draft));
  }
  if (tokens_.Is("DATE") && tokens_.Peek(1).kind == Token::Kind::kString) return DateLiteral();
  if (IsReserved(tokens_.Peek().text)) tokens_.Unexpected("a value");
  return tokens_.Is("(", 1) ? Call() : Path(Begin(ExprKind::kPath));
}

ExprPtr QueryParser::DateLiteral() {
  Draft draft = Begin(ExprKind::kLiteral);
  tokens_.Take();
  const Token text = tokens_.Take();
  const std::optional<CalendarDate> date = CalendarDate::Parse(text.text);
  if (!date.has_value()) {
    tokens_.source().Fail(text.span, Reason::kInvalidValue, "'", Excerpt(text.text),
                          "' is not a valid date; one is written as in '2024-03-05'");
  }
  draft->value = *date;
  return Finish(std::move(draft));
}

ast::Name QueryParser::Component() {
  ast::Name name = tokens_.ExpectName("a component");
  if (tokens_.mentions() != nullptr)
    tokens_.mentions()->push_back({Mention::Kind::kComponent, name});
  if (!tokens_.Accept("[")) return name;
  name.isotope = Expression();
  tokens_.Expect("]");
  name.span = tokens_.Since(name.span.begin);
  return name;
}

std::vector<ast::Initializer> QueryParser::Initializers() {
  std::vector<ast::Initializer> list;
  do {
    ast::Initializer& initializer = list.emplace_back();
    initializer.component = Component();
    if (tokens_.Accept("=")) initializer.value = Expression();
    if (initializer.value != nullptr || !tokens_.Accept("{")) continue;
    initializer.fields = FieldValues();
    tokens_.Expect("}");
  } while (tokens_.Accept(","));
  return list;
}

std::vector<ast::Initializer::Item> QueryParser::FieldValues() {
  std::vector<ast::Initializer::Item> items;
  while (!tokens_.Is("}")) {
    ast::Name field = tokens_.ExpectFieldName();
    tokens_.Expect(":");
    items.push_back({std::move(field), Expression()});
    if (!tokens_.Accept(",")) break;
  }
  return items;
}

ExprPtr QueryParser::Path(Draft draft) {
  std::vector<Mention>* const mentions = tokens_.mentions();
  const std::size_t mention = mentions == nullptr ? 0 : mentions->size();
  draft->name = Component();
  draft->optional = tokens_.Accept("?");
  if (tokens_.Accept(".")) draft->field = tokens_.ExpectFieldName();
  if (mentions != nullptr) {
    (*mentions)[mention].field = draft->field;
    if (draft->field.text.empty() && !draft->optional)
      (*mentions)[mention].kind = Mention::Kind::kWord;
  }
  return Finish(std::move(draft));
}

ExprPtr QueryParser::Call() {
  Draft draft = Begin(ExprKind::kCall);
  draft->name = tokens_.ExpectName("a function");
  absl::AsciiStrToLower(&draft->name.text);
  const std::string& name = draft->name.text;
  if (name == "exists") {
    draft->kind = ExprKind::kExists;
    Subquery(*draft);
    return Finish(std::move(draft));
  }
  draft->call = calls_++;
  if (std::ranges::count(kDrawingFunctions, name) > 0) draft->site = sites_++;
  if (name == "pick" && AtSubquery()) {
    draft->kind = ExprKind::kPick;
    Subquery(*draft);
    return Finish(std::move(draft));
  }
  tokens_.Take();
  if (name == "cast") {
    draft->kind = ExprKind::kCast;
    draft->args.push_back(Expression());
    tokens_.Expect("AS");
    draft->type = CastType();
    tokens_.Expect(")");
  } else if (name == "extract" && tokens_.Is("FROM", 1)) {
    const auto parts = {"YEAR", "MONTH", "DAY", "DOY"};
    if (std::ranges::none_of(parts, [&](auto part) { return tokens_.Is(part); }))
      tokens_.Unexpected("YEAR, MONTH, DAY or DOY");
    const std::string part = absl::AsciiStrToLower(tokens_.Take().text);
    draft->name.text = part == "doy" ? "day_of_year" : part;
    tokens_.Take();
    List(*draft, ")");
  } else if (tokens_.Is("*")) {
    Draft star = Begin(ExprKind::kStar);
    tokens_.Take();
    draft->args.push_back(Finish(std::move(star)));
    tokens_.Expect(")");
  } else if (!tokens_.Accept(")")) {
    draft->distinct = !tokens_.Is(".", 1) && tokens_.Accept("DISTINCT");
    name == "substring" ? SubstringArguments(*draft) : List(*draft, ")");
  }
  if (tokens_.Is("WITHIN") && tokens_.Is("GROUP", 1)) {
    tokens_.source().Fail(tokens_.Since(draft->span.begin), Reason::kSyntax,
                          "there is no WITHIN GROUP; write quantile(x, 0.25) or median(x)");
  }
  if (tokens_.Is("FILTER") && tokens_.Is("(", 1) && !draft->args.empty()) AggregateFilter(*draft);
  if (draft->kind == ExprKind::kCall && tokens_.Is("OVER") && tokens_.Is("(", 1)) Over(*draft);
  return Finish(std::move(draft));
}

// With commas, or as in `substring(s FROM 2 FOR 3)`.
void QueryParser::SubstringArguments(ast::Expr& call) {
  call.args.push_back(Expression());
  if (tokens_.Accept(",")) return List(call, ")");
  if (tokens_.Accept("FROM")) {
    call.args.push_back(Expression());
  } else if (tokens_.Is("FOR")) {
    Draft first = Begin(ExprKind::kLiteral);
    first->value = 1;
    call.args.push_back(std::move(first));
  }
  if (tokens_.Accept("FOR")) call.args.push_back(Expression());
  tokens_.Expect(")");
}

// Aggregates skip nulls, so `f(x) FILTER (WHERE c)` is `f(CASE WHEN c THEN x END)`.
void QueryParser::AggregateFilter(ast::Expr& call) {
  call.filtered = true;
  if (call.args[0]->kind == ExprKind::kStar && call.name.text == "count") {
    Draft any = Begin(ExprKind::kLiteral);
    any->value = true;
    call.args[0] = std::move(any);
  }
  // For arg_min and arg_max, filter the key: they skip a null key, but not a null value.
  ExprPtr& counted = call.name.text.starts_with("arg_") ? call.args.back() : call.args[0];
  Draft chosen = Begin(ExprKind::kCase);
  for (const char* word : {"FILTER", "(", "WHERE"}) tokens_.Expect(word);
  chosen->args.resize(4);
  chosen->args[1] = Expression();
  chosen->args[2] = std::move(counted);
  tokens_.Expect(")");
  counted = Finish(std::move(chosen));
}

ExprPtr QueryParser::Case() {
  Draft draft = Begin(ExprKind::kCase);
  tokens_.Take();
  draft->args.push_back(tokens_.Is("WHEN") ? nullptr : Expression());
  do {
    tokens_.Expect("WHEN");
    draft->args.push_back(Expression());
    tokens_.Expect("THEN");
    draft->args.push_back(Expression());
  } while (tokens_.Is("WHEN"));
  draft->args.push_back(tokens_.Accept("ELSE") ? Expression() : nullptr);
  tokens_.Expect("END");
  return Finish(std::move(draft));
}

void QueryParser::List(ast::Expr& into, std::string_view close) {
  do {
    into.args.push_back(Expression());
  } while (tokens_.Accept(","));
  tokens_.Expect(close);
}

bool QueryParser::AtSubquery() {
  if (!tokens_.Is("(")) return false;
  // A component may be named `call`, so `(call IN (...))` and the like are not subqueries.
  const auto operators = {"AND", "OR", "XOR", "IN", "LIKE", "ILIKE", "BETWEEN"};
  return tokens_.Is("SELECT", 1) ||
         (tokens_.Is("CALL", 1) && tokens_.IsName(2) && tokens_.Is("(", 3) &&
          std::ranges::none_of(operators, [&](auto word) { return tokens_.Is(word, 2); }));
}

ExprPtr QueryParser::WholeSelect() {
  Draft draft = Begin(ExprKind::kSubquery);
  tokens_.Expect("SELECT");
  draft->select = std::make_unique<const ast::Select>(Select());
  draft->height = tallest_ + 1;
  return Finish(std::move(draft));
}

void QueryParser::Subquery(ast::Expr& into) {
  // A nested subquery uses as much stack as several nested operators.
  constexpr std::uint32_t kLevels = 4;
  tokens_.Expect("(");
  if (tokens_.Accept("CALL")) {
    const Nested nested(*this);
    Draft call = Begin(ExprKind::kCall);
    call->name = tokens_.ExpectName("a query");
    call->call = calls_++;
    tokens_.Expect("(");
    if (!tokens_.Accept(")")) List(*call, ")");
    into.query = Finish(std::move(call));
    into.height = into.query->height + kLevels;
    return tokens_.Expect(")");
  }
  tokens_.Expect("SELECT");
  const std::uint32_t outer = std::exchange(tallest_, 0);
  depth_ += kLevels;
  ++subqueries_;
  into.select = std::make_unique<const ast::Select>(Select());
  --subqueries_;
  depth_ -= kLevels;
  into.height = std::exchange(tallest_, outer) + kLevels;
  tokens_.Expect(")");
}

ScalarType QueryParser::CastType() {
  const ast::Name name = tokens_.ExpectName("a type");
  const std::optional<FieldType> type = FieldType::Parse(name.text);
  if (!type.has_value() || type->length > 0) {
    tokens_.source().Fail(
        name.span, Reason::kSyntax, "no type named ", Excerpt(name.text),
        "; there are bool, i8 to i64, u8 to u64, f32, f64, string, bytes, entity and date");
  }
  return type->scalar;
}

}  // namespace orrery::internal
