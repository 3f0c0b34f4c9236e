#pragma once

#include <vector>

#include "syntax/statement_parser.h"

namespace orrery::internal {

// Parses CREATE, ALTER and DROP, each after that word. What they declare outlives its script, so to
// them the script's variables are parameters.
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
  // Parses a body to check it, and gives what stands between its braces.
  Span Braces(Surroundings& inside);

  Tokens& tokens_;
  QueryParser query_;
};

}  // namespace orrery::internal
