// The syntax tree of a script. It doesn't depend on any world.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"

#include "orrery/internal/component_key.h"
#include "orrery/internal/memory.h"
#include "orrery/schema.h"
#include "syntax/source.h"

namespace orrery::internal::ast {

struct Expr;
struct Select;
struct Over;
struct Script;
using ExprPtr = std::unique_ptr<const Expr>;

struct Name {
  std::string text;
  Span span;
  bool quoted = false;
  // The discriminant, in brackets after a component's name.
  std::shared_ptr<const Expr> isotope = {};
};

struct Expr {
  enum class Kind : std::uint8_t {
    kLiteral,     // `value`. For a float, `name` has its digits.
    kParameter,   // `name`
    kVariable,    // `name`
    kEntityName,  // `name`
    kPath,        // [args[0] -> | outer.] name [?] [. field]
    kElement,     // args[0] [ args[1] ]
    kMember,      // args[0] . field
    kArray,       // [ args ]
    kStar,
    kNegate,
    kNot,
    kBinary,  // `name` is the operator: a symbol, "xor", "like", "ilike" or "is" (not distinct).
    // A LIKE may have its ESCAPE as a third arg.
    kAnd,  // Takes two or more args.
    kOr,
    kIsNull,
    kBetween,
    kIn,      // args[0] among the other args, or in `select`.
    kInCall,  // args[0] among the entities that the call args[1] returns.
    kCase,    // A subject (may be null), pairs of WHEN and THEN, and an ELSE (may be null).
    kCast,    // args[0] to `type`.
    kCall,    // `name` in lower case.
    kSubquery,
    kExists,
    kPick,
  };

  Kind kind = Kind::kLiteral;
  Span span;
  Name name = {};
  Name field = {};  // A nested field has a dotted name.
  Value value = {};
  ScalarType type = ScalarType::kBool;
  bool optional = false;    // A path with `?`.
  bool distinct = false;    // A call with DISTINCT.
  bool filtered = false;    // A call with FILTER, which has been folded into its argument.
  std::uint32_t site = 0;   // Its number among the statement's random calls.
  std::uint32_t call = 0;   // Its number among all the statement's calls.
  std::uint32_t outer = 0;  // How many times a path says `outer.`.
  std::uint32_t height = 1;
  std::vector<ExprPtr> args = {};
  std::unique_ptr<const Select> select = {};
  ExprPtr query = {};                     // Instead of `select`: the call of a named query.
  std::unique_ptr<const Over> over = {};  // Set for a call of a window function.
};

// WITH and WITHOUT, as conditions in postfix order that must all hold.
struct FilterWord {
  FilterOp op;
  Name component = {};
};

struct Coverage {
  std::vector<FilterWord> filter;
  ExprPtr where;
  ExprPtr entity = {};  // After TO, FROM or DESTROY: the only entity that may be covered.
};

struct Select {
  struct Item {
    ExprPtr value;
    std::optional<Name> alias;
  };
  struct Order {
    ExprPtr value;
    bool descending = false;
    bool nulls_first = false;
  };

  bool distinct = false;
  std::vector<Item> items;
  Coverage coverage;
  ExprPtr sample;
  std::uint32_t sample_site = 0;
  std::vector<ExprPtr> group_by;
  ExprPtr having;
  std::vector<Order> order_by;
  ExprPtr limit;
  ExprPtr offset;
};

struct Over {
  std::vector<ExprPtr> partition_by;
  std::vector<Select::Order> order_by;
};

// `Position {x: 1}`
struct Initializer {
  struct Item {
    Name field;
    ExprPtr value;
  };

  Name component;
  std::vector<Item> fields;
  ExprPtr value = {};  // Instead of `fields`, for `Position = ...`.
};

struct Spawn {
  ExprPtr count;
  std::vector<Initializer> components;
  ExprPtr name;
  std::optional<Coverage> for_each;
};

struct Emit {
  Initializer event;
  std::optional<Coverage> for_each;
};

struct Update {
  struct Assignment {
    ExprPtr target;  // A path or a variable, or a field or an element of one.
    Name op;         // The `+` of `+=`. Empty for `=`.
    ExprPtr value;

    bool adds() const { return op.text == "+" || op.text == "-"; }
  };

  std::vector<Assignment> assignments;
  Coverage coverage;
};

struct Add {
  std::vector<Initializer> components;
  Coverage coverage;
};

struct Remove {
  std::vector<Name> components;
  Coverage coverage;
};

struct Destroy {
  Coverage coverage;
};

struct Require {
  ExprPtr condition;
  ExprPtr message;
};

struct FieldDeclaration {
  Name name;
  FieldType type;
  ExprPtr default_value;
  std::optional<Reference> reference = {};
};

enum class Object : std::uint8_t {
  kComponent,
  kResource,
  kSystem,
  kKind,
  kIndex,
  kFunction,
  kProcedure,
  kQuery,
  kEvent,
};

struct Member {
  Name component;
  Presence presence = Presence::kRequired;
  Span initializer;              // Between the braces.
  std::vector<Name> parameters;  // Each use of a parameter in the initializer.
};

struct AlterKind {
  Name name;
  bool drops = false;
  Member member;
};

struct Rearrange {
  Select order;  // Selects `id`.
};

struct Shrink {};
struct Reset {};

struct CreateType {
  Object object = Object::kComponent;
  Name name;
  bool if_not_exists = false;
  std::vector<FieldDeclaration> fields;
  ComponentOptions options;
  std::vector<Member> members;
  ExprPtr keep;  // An event's KEEP clause.
};

struct AlterType {
  enum class Action : std::uint8_t { kAdd, kDrop, kRename, kChange };

  Object object = Object::kComponent;
  Name name;
  Action action = Action::kAdd;
  FieldDeclaration field;  // Only its name, for kDrop and kRename.
  Name new_name;
  bool if_needed = false;  // IF NOT EXISTS, or IF EXISTS.
};

// An ALTER that leaves the fields as they are.
struct Redeclare {
  enum class Action : std::uint8_t {
    kRename,
    kTrack,
    kUntrack,
    kStorage,
    kAddCheck,
    kDropCheck,
    kKeep
  };

  Object object = Object::kComponent;
  Name name;
  Action action = Action::kRename;
  Name subject = {};  // The new name, or the constraint's.
  bool if_needed = false;
  Storage storage = Storage::kTable;
  Span condition = {};
  std::vector<Name> parameters = {};  // Each use of a parameter in the condition.
  std::shared_ptr<const Expr> keep = {};
};

struct CreateIndex {
  Name name;
  bool unique = false;
  bool if_not_exists = false;
  Name component;
  std::vector<Name> fields;
};

// The clauses of CREATE SYSTEM and ALTER SYSTEM that say when a system runs.
struct Timing {
  std::optional<Name> neighbour;
  bool after = false;  // Whether it runs after `neighbour`, or before.
  ExprPtr every;
  std::optional<SystemOptions::OnError> on_error;
  std::optional<bool> enabled;
};

struct CreateSystem {
  Name name;
  bool replace = false;
  Timing timing;
  Span body;
  std::vector<Name> parameters;  // Each use of a parameter in the body.
};

struct AlterSystem {
  Name name;
  Timing timing;
};

struct AlterWorld {
  bool random_per_system;
};

// `$name`, and perhaps its type.
struct Declaration {
  Name name;
  std::optional<FieldType> type = {};
  std::optional<Name> component = {};  // Instead of `type`: it has this component's fields.

  bool typed() const { return type.has_value() || component.has_value(); }
};

struct CreateRoutine {
  Object object = Object::kFunction;
  Name name;
  bool replace = false;
  std::vector<Declaration> arguments;
  Span body;
  std::vector<Name> parameters;  // Each use of a parameter in the body.
  RoutineInfo::Trigger trigger = RoutineInfo::Trigger::kNone;
};

// GRANT or REVOKE.
struct Grant {
  std::vector<Name> routines;
  bool granted;
};

struct Statement;
using Block = std::vector<Statement>;

struct Let {
  std::vector<Declaration> variables;
  ExprPtr value;
  std::unique_ptr<const Spawn> spawn;  // Instead of `value`.
};

struct If {
  struct Branch {
    ExprPtr condition;  // Null for ELSE.
    Block body;
  };

  std::vector<Branch> branches;
};

struct Repeat {
  ExprPtr count;
  Block body;
  ExprPtr until;
  std::optional<Span> unchanged;  // UNTIL UNCHANGED, instead of `until`.
};

struct ForEach {
  Name variable;
  Select rows;  // Selects `id`, or after IN, the event.
  Block body;
  bool of_events = false;
};

enum class Jump : std::uint8_t { kBreak, kContinue, kReturn };

struct Call {
  Name routine;
  std::vector<ExprPtr> arguments;
};

struct Drop {
  Object object = Object::kComponent;
  Name name;
  bool if_exists = false;
};

struct Statement {
  Span span;
  std::variant<Select, Require, Spawn, Emit, Update, Add, Remove, Destroy, Rearrange, Shrink, Reset,
               CreateType, AlterType, Redeclare, AlterKind, CreateIndex, CreateSystem, AlterSystem,
               AlterWorld, CreateRoutine, Grant, Drop, Let, If, Repeat, ForEach, Jump, Call>
      body;

  bool explained = false;  // After EXPLAIN: it is planned, but not run.
  // The statement is compiled to instructions, because it has a block, a variable, a CALL or a
  // write to a named entity.
  bool is_program = false;

  template <class... Ts>
  bool Is() const {
    return (std::holds_alternative<Ts>(body) || ...);
  }
  // Whether the statement may write. `is_procedure` says which names are procedures, whose CALL
  // writes. By default all are.
  using NameTest = absl::FunctionRef<bool(const std::string&)>;
  bool writes(NameTest is_procedure = [](const std::string&) { return true; }) const;
  bool gives_rows() const;
  bool changes_schema() const {
    return Is<CreateType, AlterType, Redeclare, AlterKind, CreateIndex, CreateSystem, AlterSystem,
              AlterWorld, CreateRoutine, Grant, Drop>();
  }
};

// An assignment's target without its trailing field and element accesses.
const Expr& RootOf(const Expr& target);

struct Script {
  std::string text;
  Block statements;
  MemoryCharge memory;
  bool writes = false;  // Assumes that each CALL is of a procedure.
  bool changes_schema = false;

  Source source() const { return Source(text); }
};

}  // namespace orrery::internal::ast
