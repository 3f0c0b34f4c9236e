#pragma once

#include <vector>

#include "syntax/query_parser.h"

namespace orrery::internal {

// Parses the statements that declare components, resources, events, kinds and indexes.
class TypeParser {
 public:
  TypeParser(Tokens& tokens, QueryParser& query) : tokens_(tokens), query_(query) {}

  // Each starts after the keyword that names the object, such as COMPONENT.
  ast::CreateType Create(ast::Object object);
  std::variant<ast::AlterType, ast::Redeclare> Alter(ast::Object object);
  ast::AlterKind AlterKind();
  ast::CreateIndex CreateIndex(bool unique);

 private:
  ast::FieldDeclaration Field();
  [[noreturn]] void RefuseSqlConstraint(std::size_t ahead) const;
  OnDestroy Rule();
  Storage StorageName();
  bool IfNotExists();
  bool IfExists();
  // Returns false, and consumes nothing, unless the rest of the ALTER is an ast::Redeclare.
  bool Redeclaration(ast::Redeclare& redeclare);
  void Check(ast::Redeclare& redeclare);
  void Options(ComponentOptions& options);
  ast::Member Member();

  Tokens& tokens_;
  QueryParser& query_;
};

}  // namespace orrery::internal
