// A statement whose names and types have been resolved against one schema. It holds no value that
// may change: parameters, `@names`, `tick` and `dt` are slots, and resources are read when it runs.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"

#include "eval/node.h"
#include "storage/archetype_graph.h"
#include "storage/query/predicate.h"

namespace orrery::internal {

struct JoinPlan;

struct Aggregate {
  enum class Kind : std::uint8_t {
    kCount,
    kCountIf,
    kSum,
    kAvg,
    kMin,
    kMax,
    kStddev,
    kStddevPop,
    kVariance,
    kVarPop,
    // These have a second argument.
    kCorr,
    kQuantile,
    kArgMin,
    kArgMax,
  };

  Kind kind;
  NodePtr argument;  // Null for count(*).
  bool distinct;
  ScalarType scalar;  // The result's type.
  Span span;
  NodePtr second = {};
};

// Whether the aggregate's rounding depends on the order of its values, and on how they are split
// into pieces.
inline bool RoundsByOrder(const Aggregate& aggregate) {
  using enum Aggregate::Kind;
  return (aggregate.kind >= kStddev && aggregate.kind <= kCorr) ||
         ((aggregate.kind == kSum || aggregate.kind == kAvg) && IsFloat(aggregate.argument->lane));
}

struct SortKey {
  std::size_t value;
  bool descending;
  bool nulls_first;
};

struct Window {
  enum class Function : std::uint8_t { kRowNumber, kRank, kDenseRank, kAggregate, kLag, kLead };

  Function function;
  std::uint32_t number;  // The `number` of its kWindow node.
  Span span;
  std::vector<NodePtr> keys = {};  // The PARTITION BY keys, then the ORDER BY keys.
  std::size_t partition_keys = 0;
  std::vector<SortKey> order = {};  // One for each key.
  std::optional<Aggregate> aggregate = {};
  // For lag and lead: the value, and the row offset to read it at, which is negative for lag.
  NodePtr shifted = {};
  std::int64_t shift = 0;
};

// How to find the rows that a statement covers. Its WHERE is applied to them in any case.
struct Access {
  enum class Kind { kOnce, kScan, kLookUp };

  // Entities that are found by handle, by name, or by the target of a ref.
  struct Probe {
    const Node* key;     // What is matched: a kId, a kName or a kField.
    const Node* source;  // A uniform value, or an IN: a kIn or a kRelated.
    bool in;
  };

  // Entities that are found through an index.
  struct KeyProbe {
    ComponentId component;
    std::size_t index;
    std::vector<std::vector<Probe>>
        parts;  // For each part of the key, the values that it may have.
  };

  Kind kind = Kind::kOnce;
  std::vector<Probe> probes = {};
  std::vector<KeyProbe> keys = {};
  std::shared_ptr<const JoinPlan> near = {};  // For a scan: a grid that finds every matching row.
  bool exact = false;            // The look-up finds exactly the rows for which the WHERE is true.
  const Node* handle = nullptr;  // Set if the whole WHERE is `id = handle`, and can't fail.
  std::vector<const Node*> marks = {};  // kMarked nodes that every row must pass.
};

// The rows that a statement works on.
struct Cover {
  // The rows are entities or events. If false, there is one row with no data.
  bool entities = false;
  Predicate predicate;
  NodePtr where;
  std::vector<Window> windows = {};  // Over the covered rows, or a grouped SELECT's groups.
  Access access = {};                // The planner fills it in.
  // For a warning. If the statement needs several components, and WITH doesn't name them all: those
  // components, and where it reads the last one.
  std::vector<ComponentId> implied = {};
  Span last_implied = {};
  ComponentId event = ComponentId::kNone;  // If set, the rows are events of this type.

  bool of_events() const { return event != ComponentId::kNone; }
};

struct BoundSelect {
  // An array has one entry of `values` for each element, starting at `first`.
  struct Output {
    std::string name;
    FieldType type;
    std::size_t first;
    std::uint32_t item = 0;
    std::string member = {};  // Its field's name, if the item has fields.
  };

  Cover cover;
  NodePtr sample;      // How many rows to sample.
  NodePtr sample_key;  // The rows with the smallest keys are sampled.

  // In a grouped SELECT, `having` and `values` read the columns of the groups: the keys, then the
  // aggregates.
  bool grouped = false;
  std::vector<NodePtr> keys;
  std::vector<Aggregate> aggregates;
  NodePtr having;
  bool in_row_order = false;  // Floats are summed row by row, as in a join, and not by page.

  std::vector<NodePtr> values;  // The outputs' values, then those used only for sorting.
  std::vector<Output> outputs;
  bool distinct = false;
  std::vector<SortKey> order;
  NodePtr limit;
  NodePtr offset;
};

// Calls `visit` for each of a SELECT's expressions, but not for their subexpressions.
void ForEachExpression(const BoundSelect& select, absl::FunctionRef<void(const Node&)> visit);

struct BoundSubquery {
  // A pick's values are the entity, and perhaps its weight.
  enum class Use : std::uint8_t { kValue, kExists, kSet, kPick };

  BoundSelect select;
  Use use;
  Span span;
  bool correlated = false;                    // It reads the enclosing row, or draws for each one.
  std::shared_ptr<const JoinPlan> join = {};  // If correlated, the planner fills this in.

  // How many rows decide the answer. For a value, a second row shows that there are too many.
  static constexpr std::uint64_t RowsNeeded(Use use) {
    return use == Use::kValue ? 2 : use == Use::kExists ? 1 : ~std::uint64_t{0};
  }
};

// New values for some of a component's or resource's elements.
struct Target {
  struct Assignment {
    std::uint32_t offset;
    ScalarType scalar;
    NodePtr value;  // In the scalar's lane. Evaluating it fails unless the result can be stored.
  };

  ComponentId component;
  std::vector<Assignment> assignments = {};
  // For an isotope that the world doesn't have yet; `component` is then its family.
  std::optional<Discriminant> unborn = {};
  // Instead of `unborn`, in a program: computed when the statement runs.
  NodePtr discriminant = {};

  // Set by the planner for an UPDATE that assigns every element of the component the same
  // computation, over the matching elements of components of the same shape. This is that
  // computation for the first element. The column can then be treated as one array of floats.
  const Node* flat = nullptr;
};

struct BoundSpawn {
  Cover cover;
  NodePtr count;  // For each covered row.
  std::vector<Target> components;
  NodePtr name;
};

struct BoundEmit {
  Cover cover;
  std::vector<Target> events;  // Exactly one.
};

struct BoundUpdate {
  Cover cover;
  std::vector<Target> components;
  std::vector<Target> resources;
  NodePtr name;
};

// ADD and REMOVE. Each entity gains the added components that it lacks, and loses the removed ones
// that it has.
struct BoundExchange {
  Cover cover;
  std::vector<Target> added;
  std::vector<ComponentId> removed;
  // Only in a program. A target without a `discriminant` removes every isotope of its family.
  std::vector<Target> removed_isotopes = {};
};

// An UPDATE as a program runs it. First the values of `rows` are computed for every covered row.
// Then, for each row in turn, they are loaded into `registers`, and the cells are written.
struct BoundAssignments {
  struct Cell {
    // The node that reads the cell: a kVariable, a kResource, or a kField or kName after `->`.
    NodePtr place;
    NodePtr value;
    bool adds;     // It is a `+=` or a `-=`.
    bool own_row;  // It belongs to the row's own entity, so no two rows write it.
  };
  // An error: if `condition` is true, two assignments write the same cell, and they aren't both
  // `+=` or `-=`.
  struct Clash {
    NodePtr condition;
    NodePtr place;
  };

  BoundSelect rows;
  std::vector<std::uint32_t> registers;
  std::vector<Cell> cells;
  std::vector<Clash> clashes;
};

struct BoundDestroy {
  Cover cover;
};

struct BoundRequire {
  Cover cover;  // The rows where the condition doesn't hold.
  NodePtr message;
  Span condition;
};

struct BoundRearrange {
  BoundSelect order;  // Its first value is the entity.
};

struct BoundHousekeeping {
  bool reset;  // True for RESET, false for SHRINK.
};

struct BoundStatement {
  std::variant<BoundSelect, BoundRequire, BoundSpawn, BoundEmit, BoundUpdate, BoundExchange,
               BoundDestroy, BoundRearrange, BoundHousekeeping, BoundAssignments>
      body;
  std::vector<BoundSubquery> subqueries;  // Each comes after the subqueries that it uses.
};

}  // namespace orrery::internal
