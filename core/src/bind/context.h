// The state that the functions of bind/expressions and bind/statements share. They call each other
// as the grammar nests, and Binder is the entry point.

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

enum class BindPurpose {
  kRun,
  // Only checks the statement: `@names` need not exist, and dt needs no tick. A program is always
  // bound this way, since it looks up names and dt as it runs.
  kTrial,
  kExplain,  // As kRun, but dt needs no tick.
};

// What the expressions of one SELECT or statement may use, and what they have used.
struct Scope {
  const char* no_rows = nullptr;  // If set, there is no entity to read, and this says why.
  bool has_index = false;
  std::vector<Aggregate>* aggregates = nullptr;  // Null where aggregates aren't allowed.
  // The SELECT's items, by alias and by Spelling. An alias that was given twice has no nodes.
  const std::map<std::string, Operand>* aliases = nullptr;

  bool has_windows = false;    // Whether window functions are allowed.
  Scope* enclosing = nullptr;  // In a subquery, what `outer.` reads.

  bool reads_rows = false;
  bool reads_entity = false;  // It reads or writes the row's entity, so the rows can't be events.
  const ComponentType* event = nullptr;  // If its rows are events.
  Span event_span = {};
  std::set<ComponentId> required = {};
  Span last_required = {};
  std::vector<NodePtr> arguments = {};  // The values that it reads from the enclosing row.
  std::vector<Window> windows = {};
  // Conditions on its rows that only the run can resolve: in a program, having certain isotopes.
  std::vector<NodePtr> conditions = {};
};

// A function or a query whose body is being bound, in place of a call.
struct Inlined {
  const Routine& routine;
  const Inlined* caller;
  const Scope* scope;        // The scope whose rows the arguments belong to.
  std::uint32_t height = 0;  // The expression depth, including the callers'.
  std::map<std::string, Operand> arguments = {};
};

struct BindContext {
  template <class... Parts>
  [[noreturn]] void Reject(Span span, const Parts&... parts) const {
    source.Fail(span, Reason::kInvalidStatement, parts...);
  }

  const State& state;
  const BindPurpose purpose;
  Variables* const variables;  // Null unless binding for a program.
  InputCollector& inputs;
  Warnings& warnings;
  Typing typing;

  // While a routine's body is bound in place of a call, these are the routine's.
  Source source;
  const Parameters* parameters;
  bool fixed_parameters;
  const Inlined* inlined = nullptr;

  bool in_initializer = false;
  // The type whose CHECK is being bound. The catalog may not have it yet.
  const ComponentType* checked = nullptr;
  std::optional<std::uint32_t> named_entity = {};  // See Binder::NameEntity.

  std::vector<BoundSubquery> subqueries = {};  // The current statement's, so far.
  std::uint32_t windows = 0;
  // Placeholder types for isotopes that were never written.
  std::map<std::pair<ComponentId, Discriminant>, ComponentType> stand_ins = {};
  // In a trial, each discriminant that can't be computed gets a distinct number, counting down.
  Discriminant last_placeholder = 0;
};

// Fails unless the call has from `least` to `most` arguments.
void CheckArguments(const BindContext& context, const ast::Expr& call, std::size_t least,
                    std::size_t most);

// Makes the scope's rows the events of that type.
void NoteEventsRead(const BindContext& context, const ComponentType& type, Span span, Scope& scope);

// Marks the scope as reading rows, which may be entities or events.
void NoteRowsRead(const BindContext& context, Scope& scope, Span span);

// The same, where the rows must be entities.
void NoteEntitiesRead(const BindContext& context, Scope& scope, Span span);

// The position of an equal node among the first `count`.
std::optional<std::size_t> FindNode(BindContext& context, const std::vector<NodePtr>& nodes,
                                    std::size_t count, const Node& node);

}  // namespace orrery::internal
