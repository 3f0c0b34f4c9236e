#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "eval/lane.h"
#include "orrery/schema.h"
#include "syntax/source.h"

namespace orrery::internal {

class Call;
class KeySet;
struct Node;
struct Relation;
using NodePtr = std::shared_ptr<const Node>;

// Computes a node from the values of its arguments.
using Kernel = void (*)(Call& call);

// An expression that gives one scalar for each row, with its names and types resolved.
struct Node {
  enum class Op : std::uint8_t {
    kConstant,
    kInput,     // Slot `number` of the run's inputs.
    kVariable,  // Register `number` of the running program.
    kResource,  // An element of `component`, like kField.
    // The next five read the row's entity or, if `followed`, the entity that args[0] gives.
    // If `keyed`, the next argument picks an isotope of the family `component`.
    kField,  // A further argument picks an element of an array.
    kHas,
    kMarked,  // `number` is the FilterOp, and input `column` the Stamp.
    kId,
    kName,
    kEvent,  // An element of the row's event, whose type is `component`.
    kEventRevision,
    kIndex,
    kRandom,       // `number` is its site in the statement. In the u64 lane, it gives raw bits.
    kAggregate,    // Aggregate `number` of its SELECT. The binder rewrites it to a kGroupColumn.
    kGroupColumn,  // Column `number` of the groups.
    kSubquery,     // Column `column` of the one row of subquery `number`.
    kExists,
    kIn,       // args[0] in `set`, or else in subquery `number`.
    kRelated,  // Whether `relation` leads from args[1] to args[0], within args[2] hops if given.
    kDepth,    // Of the entity args[0], along `relation`.
    // Subquery `number`, for the enclosing row that the arguments describe. Gives its `column`, or
    // what its Use says. The last argument of an IN is the value to look for, and of a pick, the
    // random bits.
    kCorrelated,
    kOuter,   // Inside a correlated subquery: its argument `number`.
    kInner,   // Inside one too: column `number` of the values precomputed from its own rows.
    kWindow,  // Window `number` of the statement.
    // These handle nulls themselves. The first four evaluate an argument only for the rows that
    // need it.
    kAnd,
    kOr,
    kCase,  // Pairs of a condition and a value, then the value for other rows.
    kCoalesce,
    kIsNull,
    kNotNull,  // Forwards args[0], but fails for a null. `label` names where it would be stored.
    kKernel,   // Null where any argument is null.
  };

  Op op = Op::kConstant;
  Lane lane = Lane::kNull;
  ScalarType scalar = ScalarType::kBool;  // Its type as a column; for kField, as it is stored.
  Span span = {};
  std::vector<NodePtr> args = {};

  Value constant = {};
  float constant_f32 = 0;  // A weak constant as an f32, rounded once.
  Kernel kernel = nullptr;
  ComponentId component = ComponentId::kNone;
  std::uint32_t offset = 0;
  std::uint32_t number = 0;
  std::uint32_t column = 0;
  std::uint64_t salt = 0;  // Replaces `number` and `column` for a kRandom in a block or a function.
  bool followed = false;
  bool keyed = false;
  std::string label = {};
  std::shared_ptr<const KeySet> set = {};
  std::shared_ptr<const Relation> relation = {};

  // These are derived from the members above.
  bool uniform = true;  // The same for all rows.
  bool nullable = false;
  bool fallible = false;
  bool given = false;   // An input or a resource, perhaps converted to another lane.
  bool weak = false;    // Only literals, parameters and dt: adopts the other operand's float type.
  bool of_row = false;  // It reads its own row.
  bool of_outer = false;     // It reads the enclosing row.
  bool of_variable = false;  // It reads a variable, perhaps in a subquery.
  bool draws = false;        // It has a random number, which also sets `of_row` and `of_outer`.
  std::uint32_t size = 1;    // How many nodes an evaluation visits.
  std::uint32_t height = 1;
};

// Whether the node itself, ignoring its arguments, reads the entity or the event of its row.
bool ReadsEntity(const Node& node);

// Whether two values have the same type and bits.
bool SameValue(const Value& a, const Value& b);

bool Contains(const Node& node, Node::Op op);

// Whether the node itself stands for subquery `number`.
bool IsSubquery(const Node& node);
bool HasSubquery(const Node& node);

// The argument of a kField, kHas or kMarked that picks the isotope or the element, or null.
const NodePtr* IsotopeArgument(const Node& node);
const NodePtr* ElementArgument(const Node& node);

// Whether two nodes always give the same values.
bool SameNode(const Node& a, const Node& b);

// The same, but ignores the arguments and a field's offset.
bool SameOperation(const Node& a, const Node& b);

}  // namespace orrery::internal
