// A statement whose names and types have been settled against one schema. It holds no value that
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
  ScalarType scalar;  // Of the result.
  Span span;
  NodePtr second = {};
};

// Whether its last bits depend on the order in which it takes its values, and on how they are cut
// up.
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
  std::uint32_t number;  // Of its kWindow.
  Span span;
  std::vector<NodePtr> keys = {};  // Those of PARTITION BY, then those of ORDER BY.
  std::size_t partition_keys = 0;
  std::vector<SortKey> order = {};  // One for each key.
  std::optional<Aggregate> aggregate = {};
  // For lag and lead: the value, and of how many rows later.
  NodePtr shifted = {};
  std::int64_t shift = 0;
};

// How to find the rows that a statement covers. Its WHERE is applied to them in any case.
struct Access {
  enum class Kind { kOnce, kScan, kLookUp };

  // Entities that are found by handle, by name, or by the target of a ref.
  struct Probe {
    const Node* key;     // Which of those: a kId, a kName or a kField.
    const Node* source;  // A uniform value, or an IN: a kIn or a kRelated.
    bool in;
  };

  // Those that an index finds.
  struct KeyProbe {
    ComponentId component;
    std::size_t index;
    std::vector<std::vector<Probe>>
        parts;  // For each part of the key, the values that it may have.
  };

  Kind kind = Kind::kOnce;
  std::vector<Probe> probes = {};
  std::vector<KeyProbe> keys = {};
  std::shared_ptr<const JoinPlan> near = {};  // Of a scan: a grid that every row must be found by.
  bool exact = false;            // The look-up finds just the rows for which the WHERE is true.
  const Node* handle = nullptr;  // If the whole WHERE is `id = handle`, which can't fail.
  std::vector<const Node*> marks = {};  // kMarked nodes that every row must pass.
};

// The rows that a statement works on.
struct Cover {
  bool entities = false;  // Or events. If not, there is a single row of nothing.
  Predicate predicate;
  NodePtr where;
  std::vector<Window> windows = {};  // Over those rows; in a grouped SELECT, over its groups.
  Access access = {};                // The planner fills it in.
  // If it needs several components, and WITH doesn't name all: those, and where it reads the last.
  std::vector<ComponentId> implied = {};
  Span last_implied = {};
  ComponentId event = ComponentId::kNone;  // If set, the rows are events of this type.

  bool of_events() const { return event != ComponentId::kNone; }
};

struct BoundSelect {
  // An array has a value for each element, from `first` on.
  struct Output {
    std::string name;
    FieldType type;
    std::size_t first;
    std::uint32_t item = 0;
    std::string member = {};  // Its name within the item, if that has fields.
  };

  Cover cover;
  NodePtr sample;      // How many rows.
  NodePtr sample_key;  // Those with the least of this are taken.

  // If it is grouped, `having` and `values` read the columns of the groups: the keys, then the
  // aggregates.
  bool grouped = false;
  std::vector<NodePtr> keys;
  std::vector<Aggregate> aggregates;
  NodePtr having;
  bool in_row_order = false;  // Floats are added up row by row, as in a join, and not by page.

  std::vector<NodePtr> values;  // Those of the outputs, then those that only sort.
  std::vector<Output> outputs;
  bool distinct = false;
  std::vector<SortKey> order;
  NodePtr limit;
  NodePtr offset;
};

// Calls `visit` for each of a SELECT's expressions, but not for their parts.
void ForEachExpression(const BoundSelect& select, absl::FunctionRef<void(const Node&)> visit);

struct BoundSubquery {
  // A pick's values are the entity, and perhaps its weight.
  enum class Use : std::uint8_t { kValue, kExists, kSet, kPick };

  BoundSelect select;
  Use use;
  Span span;
  bool correlated = false;                    // It reads the enclosing row, or draws for it.
  std::shared_ptr<const JoinPlan> join = {};  // If so, the planner fills this in.
};

// New values for some of a component's or resource's elements.
struct Target {
  struct Assignment {
    std::uint32_t offset;
    ScalarType scalar;
    NodePtr value;  // Of the scalar's lane; it fails unless it can be stored.
  };

  ComponentId component;
  std::vector<Assignment> assignments = {};
  // For an isotope that the world doesn't have yet; `component` is then its family.
  std::optional<Discriminant> unborn = {};
  NodePtr discriminant = {};  // Instead, in a program: it is worked out when the statement runs.

  // From the planner, for an UPDATE.
  // If every element of the component is assigned the same computation over its own element of
  // components of the same shape, that computation, for the first element. The column can then be
  // taken for one array of floats.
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
  std::vector<Target> events;  // One.
};

struct BoundUpdate {
  Cover cover;
  std::vector<Target> components;
  std::vector<Target> resources;
  NodePtr name;
};

// ADD and REMOVE. Each entity gains those that it lacks, and loses those that it has.
struct BoundExchange {
  Cover cover;
  std::vector<Target> added;
  std::vector<ComponentId> removed;
  std::vector<Target> removed_isotopes =
      {};  // In a program. Without a `discriminant`, all of that family.
};

// An UPDATE as a program runs it. First the values of `rows` are worked out for every row that it
// covers. Then, for each of those in turn, they are put in `registers`, and the cells are written.
struct BoundAssignments {
  struct Cell {
    NodePtr place;  // It reads what is written: a kVariable, a kResource, or a kField or kName
                    // after `->`.
    NodePtr value;
    bool adds;     // It is a `+=` or a `-=`.
    bool own_row;  // So no two rows write it.
  };
  // Where `condition` is true, two cells are one, and not both add.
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
  Cover cover;  // The rows where it doesn't hold.
  NodePtr message;
  Span condition;
};

struct BoundRearrange {
  BoundSelect order;  // Its first value is the entity.
};

struct BoundHousekeeping {
  bool reset;  // Or else shrink.
};

struct BoundStatement {
  std::variant<BoundSelect, BoundRequire, BoundSpawn, BoundEmit, BoundUpdate, BoundExchange,
               BoundDestroy, BoundRearrange, BoundHousekeeping, BoundAssignments>
      body;
  std::vector<BoundSubquery> subqueries;  // Each after those that it uses.
};

}  // namespace orrery::internal
