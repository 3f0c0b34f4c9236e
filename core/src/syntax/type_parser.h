#pragma once

#include <vector>

#include "syntax/query_parser.h"

namespace orrery::internal {

// Parses the statements that declare components, resources and kinds.
class TypeParser {
 public:
  TypeParser(Tokens& tokens, QueryParser& query) : tokens_(tokens), query_(query) {}

  // Each begins after the word for the object.
  ast::CreateType Create(ast::Object object);
  ast::AlterType Alter(ast::Object object);
  ast::AlterKind AlterKind();

 private:
  ast::FieldDeclaration Field();
  OnDestroy Rule();
  void Options(ComponentOptions& options);
  ast::Member Member();

  Tokens& tokens_;
  QueryParser& query_;
};

}  // namespace orrery::internal
