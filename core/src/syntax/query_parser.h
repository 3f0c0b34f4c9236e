#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "syntax/ast.h"
#include "syntax/declared_names.h"
#include "syntax/tokens.h"

namespace orrery::internal {

// Parses the parts of one statement that may nest: expressions, filters and SELECT.
class QueryParser {
 public:
  explicit QueryParser(Tokens& tokens, const DeclaredNames* variables = nullptr)
      : tokens_(tokens), variables_(variables) {}

  ast::ExprPtr Expression() { return Binary(0); }

  // An expression without operators, other than `->`, `.`, `[]` and `::`.
  ast::ExprPtr Operand();

  // A name, and perhaps a discriminant.
  ast::Name Component();

  // `Position {x: 1}, Frozen`
  std::vector<ast::Initializer> Initializers();
  // Up to the closing brace.
  std::vector<ast::Initializer::Item> FieldValues();

  // After ORDER BY.
  std::vector<ast::Select::Order> Order();

  // After the word SELECT.
  ast::Select Select();

  // Starts at the word SELECT. Returns a subquery that has no parentheses and no enclosing row.
  ast::ExprPtr WholeSelect();

  // Builds `SELECT id`, and parses the SELECT clauses that follow.
  ast::Select Entities(Span span);

  // The same, but selects the event whose name comes next.
  ast::Select Events();

  // Takes a WITH, WITHOUT or WHERE clause if one is next.
  bool CoverageClause(ast::Coverage& coverage);
  ast::Coverage Coverage();

  // Each use of a parameter so far.
  const std::vector<ast::Name>& parameters() const { return parameters_; }
  bool met_variable() const { return met_variable_; }

 private:
  using Draft = std::unique_ptr<ast::Expr>;

  // Counts one level of the parser's own recursion.
  class Nested {
   public:
    explicit Nested(QueryParser& parser);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser_.depth_; }

   private:
    QueryParser& parser_;
  };

  Draft Begin(ast::Expr::Kind kind);
  Draft Wrap(ast::Expr::Kind kind, ast::ExprPtr first);
  ast::ExprPtr Finish(Draft draft);

  ast::ExprPtr Binary(int least);
  int NextPrecedence();
  ast::ExprPtr Infix(ast::ExprPtr left, int precedence);
  ast::ExprPtr Is(ast::ExprPtr left);
  ast::ExprPtr Membership(ast::ExprPtr left);
  ast::ExprPtr Prefix();
  ast::ExprPtr Primary();
  ast::ExprPtr Literal(bool negative);
  ast::ExprPtr Word();
  ast::ExprPtr DateLiteral();
  ast::ExprPtr Path(Draft draft);
  ast::ExprPtr Call();
  void SubstringArguments(ast::Expr& call);
  void AggregateFilter(ast::Expr& call);
  void Over(ast::Expr& call);
  ast::ExprPtr Case();
  void List(ast::Expr& into, std::string_view close);
  bool AtSubquery();
  void Subquery(ast::Expr& into);
  ScalarType CastType();

  bool SelectClause(ast::Select& select);
  void Filter(std::size_t level, std::vector<ast::FilterWord>& words);

  Tokens& tokens_;
  const DeclaredNames* variables_;
  bool met_variable_ = false;
  std::size_t depth_ = 0;
  std::size_t subqueries_ = 0;  // How many are open.
  std::size_t terms_ = 0;
  std::uint32_t sites_ = 0;
  std::uint32_t calls_ = 0;
  std::uint32_t tallest_ = 0;  // The greatest expression height in the current subquery.
  std::vector<ast::Name> parameters_;
};

}  // namespace orrery::internal
