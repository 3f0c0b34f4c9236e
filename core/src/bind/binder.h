#pragma once

#include "bind/context.h"

namespace orrery::internal {

// Binds one statement, or those of a program one after the other. Errors point at the place.
class Binder {
 public:
  struct Options {
    const Parameters& parameters;
    BindPurpose purpose = BindPurpose::kRun;
    bool fixed_parameters = false;   // The parameters never change, so bind them as constants.
    bool pins_all = false;           // See Typing.
    Variables* variables = nullptr;  // Set when binding for a program.
  };

  // An expression that needs no row, and the statement that has its subqueries.
  struct Values {
    Operand operand;
    BoundStatement statement;
  };

  Binder(const State& state, Source source, const Options& options, InputCollector& inputs,
         Warnings& warnings);

  std::size_t bytes() const { return context_.typing.bytes(); }

  // Binds any statement but a schema change. A CALL must name a query.
  BoundStatement Statement(const ast::Statement& statement);

  // A SELECT of one row that has a value for a declaration, such as a field's default.
  BoundStatement Setting(const ast::Expr& expr, FieldType type, const std::string& target);

  // Binds a kind's initializer as an update of all entities. `required` gets the components that it
  // reads without `?`.
  BoundUpdate Initializer(const ast::Add& add, std::set<ComponentId>& required);

  // Binds the condition of a CHECK, which reads its fields from Slice::values.
  NodePtr Check(const ast::Expr& condition, const ComponentType& type);

  // The rest are for programs.

  // See Typing::place.
  void set_place(std::uint64_t place) { context_.typing.set_place(place); }

  Values Test(const ast::ExprPtr& condition);
  Values Single(const ast::ExprPtr& expr, ScalarType scalar, const std::string& target);
  // The values of all the LET's variables, concatenated. `types` gets each variable's type.
  Values Let(const ast::Let& let, std::vector<VariableType>& types);
  Values Arguments(const ast::Call& call, const Routine& procedure);
  // Fails for a SELECT that doesn't give entities.
  BoundStatement Entities(const ast::Select& select);
  // Binds the SELECT of a FOR EACH … IN. `type` gets the type of the loop variable, which takes the
  // SELECT's first values.
  BoundStatement Events(const ast::Select& select, VariableType& type);
  BoundStatement Statement(const ast::Spawn& spawn);
  // An UPDATE, as BoundAssignments.
  BoundStatement Assignments(const ast::Update& update);
  // Sets the register that holds the entity of the next statement's TO, FROM or DESTROY.
  void NameEntity(std::uint32_t entity_register) { context_.named_entity = entity_register; }

  VariableType TypeOf(const ast::Declaration& declaration);
  // Fails if the function or query doesn't bind. The binder's source must be its body.
  void TryInlined(const Routine& routine);

 private:
  // Binds the expressions, and merges them into one operand with `combine`.
  Values Expressions(std::span<const ast::ExprPtr> exprs,
                     absl::FunctionRef<Operand(std::vector<Operand>)> combine);

  BindContext context_;
};

}  // namespace orrery::internal
