#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bind/bound.h"
#include "bind/operand.h"
#include "bind/typing.h"
#include "bind/variables.h"
#include "bind/warnings.h"
#include "storage/query/relations.h"
#include "storage/state.h"
#include "syntax/ast.h"

namespace orrery::internal {

// Binds one statement, or those of a program one after the other. Errors point at the place.
class Binder {
 public:
  // A trial only checks a system's statement: it need not find `@names`, and dt needs no tick. A
  // program is always bound as one, since its statements look those up as they run.
  // EXPLAIN is a run but for that dt.
  enum class Purpose { kRun, kTrial, kExplain };

  struct Options {
    const Parameters& parameters;
    Purpose purpose = Purpose::kRun;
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
         Warnings& warnings)
      : state_(state),
        source_(source),
        parameters_(&options.parameters),
        purpose_(options.purpose),
        fixed_parameters_(options.fixed_parameters),
        variables_(options.variables),
        inputs_(inputs),
        warnings_(warnings),
        typing_(source_, inputs_, options.pins_all) {}

  std::size_t bytes() const { return typing_.bytes(); }

  // Any but a change of schema. A CALL must be of a query.
  BoundStatement Statement(const ast::Statement& statement);

  // A SELECT of one row that has a value for a declaration, such as a field's default.
  BoundStatement Setting(const ast::Expr& expr, FieldType type, const std::string& target);

  // A kind's initializer, as an update of all entities. `required` gets what it reads without `?`.
  BoundUpdate Initializer(const ast::Add& add, std::set<ComponentId>& required);

  // The condition of a CHECK. Its fields are those of Slice::values.
  NodePtr Check(const ast::Expr& condition, const ComponentType& type);

  // The rest are for programs, in bind_variables.cc and bind_assignments.cc.

  // See Typing::place.
  void set_place(std::uint64_t place) { typing_.set_place(place); }

  // Calls `shape` with what the expressions give, and takes what it makes of them.
  Values Expressions(std::span<const ast::ExprPtr> exprs,
                     absl::FunctionRef<Operand(std::vector<Operand>)> shape);
  Values Test(const ast::ExprPtr& condition);
  Values Single(const ast::ExprPtr& expr, ScalarType scalar, const std::string& target);
  // The values of all its variables, one after the other. `types` gets theirs.
  Values Let(const ast::Let& let, std::vector<VariableType>& types);
  Values Arguments(const ast::Call& call, const Routine& procedure);
  // Fails for a SELECT that doesn't give entities.
  BoundStatement Entities(const ast::Select& select);
  // Of a FOR EACH … IN. `type` gets that of its variable, which takes the first values.
  BoundStatement Events(const ast::Select& select, VariableType& type);
  BoundStatement Statement(const ast::Spawn& spawn) {
    return {Body(spawn), std::exchange(subqueries_, {})};
  }
  // An UPDATE, as BoundAssignments.
  BoundStatement Assignments(const ast::Update& update);
  // The variable that the next statement's TO, FROM or DESTROY has been worked out into.
  void NameEntity(std::uint32_t entity_register) { named_entity_ = entity_register; }

  VariableType TypeOf(const ast::Declaration& declaration);
  // Fails if the function or query, whose body is the source, can't be used.
  void TryInlined(const Routine& routine);

 private:
  // What the expressions of one SELECT or statement may use, and what they have used.
  struct Scope {
    const char* no_rows = nullptr;  // If set, why there is no entity to read.
    bool has_index = false;
    std::vector<Aggregate>* aggregates = nullptr;  // Null where they aren't allowed.
    // By name, and items by their Spelling. An alias that was given twice has no nodes.
    const std::map<std::string, Operand>* aliases = nullptr;

    bool has_windows = false;    // Whether they are allowed.
    Scope* enclosing = nullptr;  // In a subquery, what `outer.` reads.

    bool reads_rows = false;
    bool reads_entity = false;             // Or writes it, so that the rows can't be events.
    const ComponentType* event = nullptr;  // If its rows are events.
    Span event_span = {};
    std::set<ComponentId> required = {};
    Span last_required = {};
    std::vector<NodePtr> arguments = {};  // What it has read of the enclosing row.
    std::vector<Window> windows = {};
    // What its rows must have that only the run will know: in a program, isotopes.
    std::vector<NodePtr> conditions = {};
  };

  // A function or a query whose body is being bound, in place of a call.
  struct Inlined {
    const Routine& routine;
    const Inlined* caller;
    const Scope* scope;        // To whose rows the arguments belong.
    std::uint32_t height = 0;  // With those of its callers.
    std::map<std::string, Operand> arguments = {};
  };

  // A call of a routine, whether it is a statement or an expression.
  struct Invoked {
    Span span;
    const std::vector<ast::ExprPtr>& arguments;
    std::uint32_t number = 0;  // As Expr::call.
  };

  template <class... Parts>
  [[noreturn]] void Reject(Span span, const Parts&... parts) const {
    source_.Fail(span, Reason::kInvalidStatement, parts...);
  }

  // In bind_expression.cc.
  Operand Bind(const ast::Expr& expr, Scope& scope);
  std::vector<Operand> BindAll(const std::vector<ast::ExprPtr>& exprs, Scope& scope);
  NodePtr Scalar(const ast::Expr& expr, Scope& scope);
  NodePtr Condition(const ast::Expr& expr, Scope& scope);
  // With the name of a parameter, the values are slots.
  Operand FromValue(const Value& value, Span span, const std::string* parameter = nullptr);
  Operand Parameter(const ast::Expr& expr);
  Operand Literal(const ast::Expr& expr);
  Operand Array(const ast::Expr& expr, Scope& scope);
  Operand Unary(const ast::Expr& expr, Scope& scope);
  Operand Binary(const ast::Expr& expr, Scope& scope);
  void WarnOfPowerGrouping(const ast::Expr& power);
  NodePtr Operate(const std::string& op, const NodePtr& a, const NodePtr& b, Span span);
  NodePtr Equality(const Operand& a, const Operand& b, Span span);
  NodePtr Junction(const ast::Expr& expr, Scope& scope);
  NodePtr Between(const ast::Expr& expr, Scope& scope);
  NodePtr In(const ast::Expr& expr, Scope& scope);
  Operand Case(const ast::Expr& expr, Scope& scope);

  // In bind_subquery.cc.
  Operand Subquery(const ast::Expr& expr, Scope& scope);
  NodePtr InSubquery(const ast::Expr& expr, const NodePtr& value, Scope& scope);
  Operand Pick(const ast::Expr& expr, Scope& scope);
  // Makes a node of a pick's row read the entity that was picked.
  NodePtr OfPicked(const NodePtr& node, const NodePtr& picked);
  Node AddSubquery(const ast::Expr& expr, BoundSubquery::Use use, Scope& scope);
  Node AddSubquery(BoundSelect select, BoundSubquery::Use use, Span span, Scope& inner);
  // Calls `bind` for the row that lies so many subqueries further out.
  Operand Outer(std::uint32_t levels, Span span, Scope& scope,
                absl::FunctionRef<Operand(Scope&)> bind);

  // In bind_variables.cc.
  Operand VariableNamed(const ast::Expr& expr, Scope& scope);
  Operand Member(const ast::Expr& expr, Scope& scope);
  VariableType TypeOf(Operand& value, const ast::Name& variable);
  Operand Conform(const Operand& value, const VariableType& type, const std::string& target,
                  Span span);

  // In bind_routine.cc.
  std::vector<Operand> Pass(const Routine& routine, const Invoked& call,
                            std::vector<Operand> given);
  // Binds the arguments for `caller`, and has `bind` take the body, in which they belong to
  // `owner`.
  void Inline(const Routine& routine, const Invoked& call, Scope& caller, const Scope& owner,
              absl::FunctionRef<void(const ast::Expr&)> bind);
  Operand FunctionCall(const ast::Expr& call, const Routine& function, Scope& scope);
  BoundSelect QueryCall(const ast::Name& name, const Invoked& call, Scope& inner);
  BoundSelect SelectOf(const ast::Expr& subquery, Scope& inner);
  BoundSelect Body(const ast::Call& call);

  // In bind_assignments.cc.
  struct Draft;
  void AddDrafts(const ast::Update::Assignment& assignment, Scope& scope,
                 std::vector<Draft>& drafts);
  void Stage(std::vector<Draft>& drafts, BoundAssignments& bound);
  // Null if they can't be.
  NodePtr SamePlace(const Node& a, const Node& b);
  NodePtr ValueOfDraft(const Draft& draft, std::span<const Draft* const> rivals,
                       BoundAssignments& bound);

  // In bind_vector.cc. Empty if the name is none of these functions.
  std::optional<Operand> VectorCall(const ast::Expr& call, Scope& scope);
  // For each axis, how far it is from the second point to the first.
  Operand Gaps(const ast::Expr& call, std::vector<Operand> points, Kernel on_ring);
  NodePtr Sum(const Operand& terms, Span span);

  // In bind_window.cc.
  Operand WindowCall(const ast::Expr& call, std::optional<Aggregate::Kind> aggregate, Scope& scope);
  std::int64_t Shift(const ast::Expr& call, Window::Function function);
  NodePtr AddWindow(Window window, ScalarType scalar, Scope& scope);

  // In bind_component.cc.
  // An isotope that was never written gets a stand-in, which has the id of its family.
  const ComponentType& TypeNamed(const ast::Name& name, TypeRole role);
  static const ComponentType* UnlessStandIn(const ComponentType& type) {
    return type.id == type.family ? nullptr : &type;
  }
  static Target TargetFor(const ComponentType& type);
  // In a program, for an isotope that may differ between runs or may come to be in this one: its
  // discriminant. Else null.
  NodePtr LateDiscriminant(const ast::Name& name);
  // Whether the row has it, where the discriminant may be null for a type that has none.
  NodePtr Has(const ComponentType& type, const NodePtr& discriminant, Span span);
  const ComponentType& IsotopeOf(const ComponentType& family, const Value& discriminant, Span span);
  const ComponentType& FamilyNamed(const ast::Name& name) const;
  // Makes `node` read the component of a path, whose discriminant may differ by row.
  const ComponentType& Aim(const ast::Expr& path, const NodePtr& through, Scope& scope, Node& node);
  // The value of an integer that needs no row and no subquery.
  std::optional<Value> Settle(const NodePtr& node, const ComponentType& family);
  NodePtr RowFree(const ast::Expr& expr, const char* what);
  std::uint32_t SinceSlot(const ast::Expr& call, const ComponentType& type);
  NodePtr Test(const ast::Expr& call, FilterOp op, Scope& scope);
  NodePtr TestHere(const ast::Expr& call, FilterOp op, Scope& scope);

  // In bind_path.cc.
  std::optional<Operand> BuiltIn(const ast::Expr& path, Scope& scope, const NodePtr& through);
  Operand Path(const ast::Expr& path, Scope& scope);
  Operand PathHere(const ast::Expr& path, Scope& scope);
  Operand Fields(const ComponentType& type, const ast::Name& field, Node prototype);
  Operand Element(const ast::Expr& expr, Scope& scope);
  Operand Choose(const Operand& array, const NodePtr& index, Span span);
  // An index is a constant that is in range, or else is checked when it runs. With `pins`, one that
  // is given counts as a constant.
  NodePtr Index(const ast::Expr& expr, const Operand& array, Span array_span, Scope& scope,
                bool pins = true);
  // The first needs rows, which may be events, and the second entities.
  void CountRows(Scope& scope, Span span) const;
  void ReadRows(Scope& scope, Span span) const;

  // In bind_event.cc.
  // Null unless the name is an event's.
  const ComponentType* EventNamed(const ast::Name& name) const;
  Operand EventPath(const ast::Expr& path, const ComponentType& type, Scope& scope);
  void ReadEvents(const ComponentType& type, Span span, Scope& scope) const;
  // If the statement covers events, says so in the cover.
  void CoverEvents(const ast::Coverage& coverage, Scope& scope, Cover& cover);
  BoundEmit Body(const ast::Emit& emit);

  // In bind_relation.cc.
  NodePtr Related(const ast::Expr& expr, Scope& scope);
  Operand Depth(const ast::Expr& call, Scope& scope);
  // Adds the refs that a path names, whatever it reads them of.
  void AddRefs(const ast::Expr& path, const ast::Expr& call, std::vector<RefPlace>& refs);

  // In bind_aggregate.cc.
  Operand AggregateCall(const ast::Expr& call, Aggregate::Kind kind, Scope& scope);
  // The one of count(*) is a null node.
  std::vector<Operand> AggregateArguments(const ast::Expr& call, Aggregate::Kind kind,
                                          Scope& scope);
  Aggregate Typed(const ast::Expr& call, Aggregate::Kind kind, std::vector<NodePtr> args);
  NodePtr AggregateOf(const Aggregate& aggregate, Scope& scope);

  // In bind_call.cc.
  Operand Call(const ast::Expr& call, Scope& scope);
  NodePtr OutsideFact(const ast::Expr& call);
  NodePtr Morton(const ast::Expr& call, Scope& scope);
  void CheckArguments(const ast::Expr& call, std::size_t least, std::size_t most) const;

  // In bind_select.cc.
  BoundSelect Select(const ast::Select& select, Scope& scope);
  BoundSelect Select(const ast::Select& select) {
    Scope scope;
    return Select(select, scope);
  }
  std::vector<Operand> Star(const ast::Select& select, Span span, Scope& scope);
  void AddOutputs(const Operand& item, const std::string& name, BoundSelect& select);
  std::optional<std::size_t> FindNode(const std::vector<NodePtr>& nodes, std::size_t count,
                                      const Node& node);
  std::vector<NodePtr> Key(const ast::Expr& expr, const BoundSelect& select, Scope& scope);
  void Group(BoundSelect& select);
  NodePtr ToGroupColumns(const NodePtr& node, const BoundSelect& select);
  NodePtr RowCount(const ast::ExprPtr& expr);
  Predicate Filter(const ast::Coverage& coverage);
  // The same as a condition, if it has a late isotope. Else null.
  NodePtr LateFilter(const ast::Coverage& coverage);
  void WarnOfDrawsForEachRow(const Node& condition);
  Cover Covering(const ast::Coverage& coverage, Scope& scope);

  // In bind_statement.cc.
  BoundSelect Body(const ast::Select& select) { return Select(select); }
  BoundRequire Body(const ast::Require& require);
  BoundSpawn Body(const ast::Spawn& spawn);
  BoundUpdate Body(const ast::Update& update);
  BoundExchange Body(const ast::Add& add);
  BoundExchange Body(const ast::Remove& remove);
  BoundDestroy Body(const ast::Destroy& destroy);
  BoundRearrange Body(const ast::Rearrange& rearrange);
  static BoundHousekeeping Body(const ast::Shrink& /*shrink*/) { return {false}; }
  static BoundHousekeeping Body(const ast::Reset& /*reset*/) { return {true}; }
  std::vector<Target> Initializers(std::span<const ast::Initializer> list, Scope& scope,
                                   TypeRole role = TypeRole::kComponent);
  void Assign(const Operand& fields, const Operand& value, Span span, Target& target);
  // What `+=` and `-=` have made of each element so far, by its target and offset.
  using Sums = std::map<std::pair<std::size_t, std::uint32_t>, NodePtr>;
  void Assignment(const ast::Update::Assignment& assignment, Scope& scope, BoundUpdate& update,
                  Sums& sums);
  // What an assignment gives for each element.
  std::vector<NodePtr> Spread(const ast::Update::Assignment& assignment, const Operand& fields,
                              const Operand& value) const;

  const State& state_;
  Source source_;
  const Parameters* parameters_;
  Purpose purpose_;
  bool fixed_parameters_;
  Variables* variables_;
  std::optional<std::uint32_t> named_entity_;
  const Inlined* inlined_ = nullptr;
  bool in_initializer_ = false;
  const ComponentType* checked_ = nullptr;  // In a CHECK. The catalog may not have it yet.
  Discriminant made_up_ = 0;  // Counts down; a trial takes what it can't work out to be distinct.
  InputCollector& inputs_;
  Warnings& warnings_;
  Typing typing_;
  std::vector<BoundSubquery> subqueries_;
  std::uint32_t windows_ = 0;
  std::map<std::pair<ComponentId, Discriminant>, ComponentType> stand_ins_;
};

}  // namespace orrery::internal
