// Evaluates an expression for a slice of rows: one tight loop for each node, not a walk of the tree
// for each row.
//
// A condition doesn't make its branches skip rows. Each branch is computed for all rows, and gets a
// mask of the active ones. A kernel checks the mask only if a row would fail, or is costly.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "eval/call_clock.h"
#include "eval/keys.h"
#include "eval/node.h"
#include "eval/register.h"
#include "eval/vec.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "storage/state.h"

namespace orrery::internal {

class Evaluator;
class Reached;
struct Slice;

// Answers a subquery that reads the enclosing row. It is safe to use from many threads.
class Correlation {
 public:
  // Scratch state that a Correlation keeps for each evaluator.
  struct Workspace {
    virtual ~Workspace() = default;
  };

  virtual ~Correlation() = default;
  virtual Vec Answer(const Node& node, const Slice& slice, const Flag* active,
                     Evaluator& evaluator) const = 0;
};

// A subquery runs before its statement. Its error is raised only if a row needs its result.
struct SubqueryResult {
  std::vector<Column> columns;
  std::optional<KeySet> set;                       // Instead of `columns`, for IN.
  std::unique_ptr<const Correlation> correlation;  // Instead, if it reads the enclosing row.
  absl::Status error;
  MemoryCharge memory;
};

struct WindowResult {
  Column values;
  // Maps an entity's index or a group's number to a row of `values`.
  std::vector<std::uint32_t> rows;
  MemoryCharge memory;
};

// What all threads that run one statement share.
struct Environment {
  const State& state;
  Source source;
  unsigned threads;
  std::uint64_t random_key;
  absl::InlinedVector<Value, 4> inputs = {};  // What a plan's slots hold in this run.
  std::vector<SubqueryResult> subqueries = {};
  const Register* registers = nullptr;  // The running program's registers.
  // In a subquery that runs for one enclosing row: that row's contribution to random numbers.
  std::uint64_t salt = 0;
  // False while the host program may write through a raw pointer. Grids can't be cached then.
  bool keeps_grids = true;

  const std::string* caller = nullptr;  // A player's subject.
  CallClock* clock = nullptr;           // Null where now() is refused.
  bool for_player() const { return caller != nullptr; }

  // If set, the statement covers the events after this revision; see CoveredEvents.
  std::optional<std::uint64_t> events_after = {};

  // Only for a statement without subqueries. If set, `among` limits the entities that are covered,
  // and `skips` says which pages to skip.
  std::optional<std::span<const Entity>> among = {};
  std::function<bool(ArchetypeId, std::uint32_t page)> skips = {};
  // By window number. Each is filled in between two passes over the rows, while no other thread
  // reads.
  mutable std::map<std::uint32_t, WindowResult> windows = {};
};

// A node's values for any number of rows, in its lane. Text points into the world.
struct Series {
  std::vector<std::byte> data;
  std::vector<Flag> nulls;  // Empty if no row is null.
};

// Rows of a subquery, each paired with an enclosing row, its owner.
struct Pairs {
  std::span<const Vec> outer;          // The subquery's arguments.
  const std::uint32_t* owners;         // For each pair, its row in `outer`.
  std::span<const Series> inner = {};  // Series 0 has the entities. Empty for groups.
  const std::uint32_t* rows = nullptr;
};

// Up to kSliceRows rows: entities of one page, groups, events, or rows that have no data.
struct Slice {
  std::size_t count = 1;

  std::optional<ArchetypeId> archetype = {};
  std::uint32_t page = 0;
  const std::vector<Column>* groups = nullptr;

  // Row i is `first + rows[i]` of the page or the groups, or `first + i` if `rows` is null.
  std::size_t first = 0;
  const std::uint16_t* rows = nullptr;

  // Each row's value of `index`, if that differs from its row number.
  const std::uint64_t* indices = nullptr;

  // Each column is treated as one array of floats, and the rows are its elements.
  bool flat = false;

  const Pairs* pairs = nullptr;
  // For a CHECK: each row is one value of its component.
  const std::byte* const* values = nullptr;

  // The rows are events, counted from the first that is covered. Row n poses as an entity with
  // index n + 1 and generation 0, so that joins and random numbers can tell the rows apart.
  bool events = false;

  bool has_entities() const {
    return archetype.has_value() || events || (pairs != nullptr && !pairs->inner.empty());
  }

  std::size_t Row(std::size_t i) const { return first + (rows == nullptr ? i : rows[i]); }
  std::uint64_t Index(std::size_t i) const {
    return indices != nullptr ? indices[i] : archetype.has_value() || events ? 0 : Row(i);
  }
};

// Each thread has its own Evaluator.
class Evaluator {
 public:
  explicit Evaluator(const Environment& environment) : environment_(environment) {}

  // Only rows where `active` is set can fail; a null `active` means all rows. Text stays valid
  // until ForgetText. If `into` is given, the values may be written there instead of to a buffer.
  Vec Evaluate(const Node& node, const Slice& slice, const Flag* active = nullptr,
               void* into = nullptr);

  // The rows where a condition is true, not false or null.
  Vec Test(const Node& condition, const Slice& slice);

  // For a node that needs no row.
  Value EvaluateOnce(const Node& node);

  // Runs a kKernel on one row, whose arguments are given.
  Vec Apply(const Node& node, std::span<Vec> arguments, const Slice& row);

  Vec Entities(const Slice& slice);

  // Distinguishes a row's random numbers from those of other rows with the same entity.
  std::uint64_t DrawIndex(const Slice& slice, std::size_t row) const {
    return slice.Index(row) + (slice.indices == nullptr ? environment_.salt : 0);
  }

  // The right side of an IN. Fails if that is a subquery that failed.
  const KeySet& SetOf(const Node& in) const;

  // Stores text that a kernel has produced, until ForgetText.
  std::string_view Keep(std::string text);
  void ForgetText();
  // Call this after the world has changed.
  void ForgetWalks() { walks_.clear(); }

  // Whether a flat slice of any length may be evaluated into memory that the caller gives.
  static bool NeedsNoBuffer(const Node& node);

  // The walk of a kRelated node, from the start and hop limit in `row`. The result is valid until
  // the next call for that node. The walk may stop early after `most_links`.
  const Reached& ReachedBy(const Node& related, const Slice& slice, const Vec& starts,
                           const Vec& hops, std::size_t row, std::size_t most_links = -1);
  // The same for a node whose start and hop limit are uniform.
  const Reached& ReachedBy(const Node& related);

  // Reserves buffers, so that evaluating this node won't allocate.
  void ReserveFor(const Node& node);

  // Null at first.
  std::unique_ptr<Correlation::Workspace>& WorkspaceOf(std::uint32_t subquery) {
    return workspaces_[subquery];
  }

  BufferPool& pool() { return pool_; }
  const Environment& environment() const { return environment_; }

  // The error points at the node, and names the row's entity.
  [[noreturn]] void Fail(const Node& node, const Slice& slice, std::size_t row, Reason reason,
                         const std::string& message) const;

 private:
  Vec Compute(const Node& node, const Slice& slice, const Flag* active, void* into);
  Vec Spread(const Node& node, std::size_t count, const Flag* active);
  Vec RunKernel(const Node& node, const Slice& slice, const Flag* active, void* into);

  Vec AddProduct(const Node& node, const Slice& slice, const Flag* active, void* into);

  // In evaluate_loads.cc.
  Vec Field(const Node& node, const Slice& slice, const Flag* active);
  Vec SideField(const Node& node, std::size_t offset, const SideTable& side, const Slice& slice);
  Vec FieldOfValues(const Node& node, const Slice& slice);
  Vec EventField(const Node& node, const Slice& slice);
  Vec Variable(const Node& node);
  Vec Resource(const Node& node, const Slice& slice, const Flag* active);
  std::size_t OffsetOf(const Node& node, const Slice& slice, const Flag* active);
  Vec Has(const Node& node, const Slice& slice);
  Vec ReadEachRow(const Node& node, const Slice& slice, const Flag* active);
  Vec Random(const Node& node, const Slice& slice);
  Vec Subquery(const Node& node, const Slice& slice, const Flag* active);
  Vec In(const Node& node, const Slice& slice, const Flag* active);

  Vec OfPair(const Node& node, const Slice& slice);
  Vec OfWindow(const Node& node, const Slice& slice);

  // In evaluate_relations.cc.
  Vec Related(const Node& node, const Slice& slice, const Flag* active);
  Vec Depth(const Node& node, const Slice& slice, const Flag* active);

  // In evaluate_logic.cc.
  Vec Junction(const Node& node, const Slice& slice, const Flag* active);
  Vec Choose(const Node& node, const Slice& slice, const Flag* active);
  Vec IsNull(const Node& node, const Slice& slice, const Flag* active);
  Vec NotNull(const Node& node, const Slice& slice, const Flag* active);

  const Environment& environment_;
  BufferPool pool_;
  std::vector<std::unique_ptr<std::string>> texts_;
  MemoryCharge text_memory_;
  std::map<std::uint32_t, std::unique_ptr<Correlation::Workspace>> workspaces_;
  std::map<const Relation*, std::unique_ptr<Correlation::Workspace>> walks_;
  std::size_t text_bytes_ = 0;
};

// Raises the error of a kNotNull node.
[[noreturn]] void RefuseNull(const Node& node, const Slice& slice, std::size_t row,
                             const Evaluator& evaluator);

// The arguments and the result of one kernel call.
class Call {
 public:
  static constexpr std::size_t kMaxArguments = 3;

  const Node& node() const { return node_; }
  std::size_t count() const { return slice_.count; }
  std::size_t arguments() const { return node_.args.size(); }
  Lane lane(std::size_t argument) const { return node_.args[argument]->lane; }
  Evaluator& evaluator() const { return evaluator_; }

  template <class T>
  const T* In(std::size_t argument) const {
    return arguments_[argument].as<T>();
  }
  // Reads an i64 or a u64 argument.
  Wide Integer(std::size_t argument, std::size_t row) const {
    return lane(argument) == Lane::kUInt ? Wide{In<std::uint64_t>(argument)[row]}
                                         : Wide{In<std::int64_t>(argument)[row]};
  }
  Value ValueAt(std::size_t argument, std::size_t row) const;

  // Call this once. The result may alias an argument, so write row i only after reading it.
  template <class T>
  T* Out() {
    if (into_ == nullptr) return result_.Allocate<T>(evaluator_.pool());
    result_.data = into_;
    return static_cast<T*>(into_);
  }

  // Whether the row's result will be used.
  bool Counts(std::size_t row) const {
    return (active_ == nullptr || active_[row] != 0) && !result_.IsNull(row);
  }

  // Fails, but only if Counts(row).
  template <class... Parts>
  void Reject(std::size_t row, Reason reason, const Parts&... parts) const {
    if (Counts(row)) evaluator_.Fail(node_, slice_, row, reason, Cat(parts...));
  }

 private:
  friend class Evaluator;

  Call(Evaluator& evaluator, const Node& node, const Slice& slice, const Flag* active, void* into)
      : evaluator_(evaluator), node_(node), slice_(slice), active_(active), into_(into) {}

  Evaluator& evaluator_;
  const Node& node_;
  const Slice& slice_;
  const Flag* active_;
  void* into_;
  std::array<Vec, kMaxArguments> arguments_;
  Vec result_;
};

}  // namespace orrery::internal
