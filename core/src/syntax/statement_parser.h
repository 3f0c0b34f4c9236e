#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "syntax/query_parser.h"

namespace orrery::internal {

// What the statements of a script, a system or a procedure share while they are parsed.
struct Surroundings {
  enum class Owner : std::uint8_t { kScript, kSystem, kProcedure };

  Owner owner = Owner::kScript;
  bool in_braces = false;  // The owner's body is being parsed inside its braces.
  std::size_t blocks = 0;  // How many are open.
  std::size_t loops = 0;
  DeclaredNames variables = {};
  std::vector<ast::Name> parameters = {};  // Each use of a parameter. Empty for a script.
};

// Parses one statement.
class StatementParser {
 public:
  StatementParser(Tokens& tokens, Surroundings& around)
      : tokens_(tokens), around_(around), query_(tokens, &around.variables) {}

  // Parses statements up to the end of the text or, inside braces, up to the closing brace.
  static ast::Block Statements(Tokens& tokens, Surroundings& around);

  // `$name`, and its type if one follows.
  static ast::Declaration Declaration(Tokens& tokens);

 private:
  using Body = decltype(ast::Statement::body);

  ast::Statement Parse();
  bool AtEnd(std::size_t ahead = 0);
  void ExpectAllowed(Span word);
  Body ParseBody();

  ast::Rearrange Rearrange();
  ast::Spawn Spawn();
  ast::Emit Emit();
  ast::Update Update();
  ast::Coverage CoverageOf(ast::ExprPtr entity);
  ast::Add Add();
  ast::Remove Remove();
  ast::Destroy Destroy();
  ast::Require Require();

  // In parse_control.cc.
  ast::Block Block();
  ast::Block LoopBody();
  void Declare(const ast::Name& variable);
  ast::Let Let();
  ast::If If();
  ast::Repeat Repeat();
  ast::ForEach ForEach();
  ast::Jump LoopJump();
  ast::Call Call();

  Tokens& tokens_;
  Surroundings& around_;
  QueryParser query_;
  bool names_entity_ = false;  // The statement has TO or the like, or writes through `->`.
};

}  // namespace orrery::internal
