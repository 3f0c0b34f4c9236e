#pragma once

#include <vector>

#include "syntax/statement_parser.h"

namespace orrery::internal {

// Parses CREATE, ALTER, DROP, GRANT and REVOKE, each after its first word. A definition outlives
// its script, so the script's variables are parsed as parameters here.
class SchemaParser {
 public:
  using Body = decltype(ast::Statement::body);

  explicit SchemaParser(Tokens& tokens) : tokens_(tokens), query_(tokens) {}

  Body Create();
  Body Alter();
  ast::Drop Drop();
  ast::Grant Grant(bool granted);

 private:
  ast::Object Object();
  ast::CreateSystem System(bool replace);
  ast::Timing Timing();
  void TriggerOf(ast::CreateRoutine& procedure);
  ast::CreateRoutine Routine(ast::Object object, bool replace);
  // Parses a body to check it, and returns the span between its braces.
  Span Braces(Surroundings& inside);

  Tokens& tokens_;
  QueryParser query_;
};

}  // namespace orrery::internal
