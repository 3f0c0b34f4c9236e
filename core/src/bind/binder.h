#pragma once

#include "bind/context.h"

namespace orrery::internal {

// Binds one statement, or those of a program one after the other. Errors point at the place.
class Binder {
 public:
  struct Options {
    const Parameters& parameters;
    BindPurpose purpose = BindPurpose::kRun;
    bool fixed_parameters = false;   // They are the same in every run, so they are constants.
    bool pins_all = false;           // See Typing.
    Variables* variables = nullptr;  // If it binds for a program.
  };

  // An expression that needs no row, and the statement that has its subqueries.
  struct Values {
    Operand operand;
    BoundStatement statement;
  };

  Binder(const State& state, Source source, const Options& options, InputCollector& inputs,
         Warnings& warnings);

  std::size_t bytes() const { return context_.typing.bytes(); }

  // Any but a change of schema. A CALL must be of a query.
  BoundStatement Statement(const ast::Statement& statement);

  // A SELECT of one row that has a value for a declaration, such as a field's default.
  BoundStatement Setting(const ast::Expr& expr, FieldType type, const std::string& target);

  // A kind's initializer, as an update of all entities. `required` gets what it reads without `?`.
  BoundUpdate Initializer(const ast::Add& add, std::set<ComponentId>& required);

  // The condition of a CHECK. Its fields are those of Slice::values.
  NodePtr Check(const ast::Expr& condition, const ComponentType& type);

  // The rest are for programs.

  // See Typing::place.
  void set_place(std::uint64_t place) { context_.typing.set_place(place); }

  Values Test(const ast::ExprPtr& condition);
  Values Single(const ast::ExprPtr& expr, ScalarType scalar, const std::string& target);
  // The values of all its variables, one after the other. `types` gets theirs.
  Values Let(const ast::Let& let, std::vector<VariableType>& types);
  Values Arguments(const ast::Call& call, const Routine& procedure);
  // Fails for a SELECT that doesn't give entities.
  BoundStatement Entities(const ast::Select& select);
  // Of a FOR EACH … IN. `type` gets that of its variable, which takes the first values.
  BoundStatement Events(const ast::Select& select, VariableType& type);
  BoundStatement Statement(const ast::Spawn& spawn);
  // An UPDATE, as BoundAssignments.
  BoundStatement Assignments(const ast::Update& update);
  // The register that holds the entity of the next statement's TO, FROM or DESTROY.
  void NameEntity(std::uint32_t entity_register) { context_.named_entity = entity_register; }

  VariableType TypeOf(const ast::Declaration& declaration);
  // Fails if the function or query, whose body is the source, can't be used.
  void TryInlined(const Routine& routine);

 private:
  // Binds the expressions, and takes what `combine` makes of them.
  Values Expressions(std::span<const ast::ExprPtr> exprs,
                     absl::FunctionRef<Operand(std::vector<Operand>)> combine);

  BindContext context_;
};

}  // namespace orrery::internal
