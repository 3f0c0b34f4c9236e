#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

#include "orrery/filter.h"
#include "storage/catalog.h"
#include "storage/side/change_marks.h"

namespace orrery::internal {

struct State;

// A filter whose components are resolved to one world's ids. It starts out matching everything. An
// archetype's set of components decides most conditions, and the rest are tested for each row.
class Predicate {
 public:
  struct RowTest {
    enum class Kind : std::uint8_t { kHolds, kToggled, kChanged, kRefers };

    Kind kind;
    ComponentId component;       // May be a family, or for kRefers, none.
    std::uint64_t argument = 0;  // A stamp, or an entity.

    friend bool operator==(const RowTest&, const RowTest&) = default;
  };

  enum class Verdict : std::uint8_t { kNo, kYes, kByRow };

  // In postfix order: an operation in the top byte, and its operand below. If it leaves several
  // results, all must be true.
  using Program = absl::InlinedVector<std::uint32_t, 12>;

  Predicate() = default;
  Predicate(const State& state, const Filter& filter);

  // Each adds a condition. A null type is one that nothing has.
  void Require(const ComponentType* type);
  void Exclude(const ComponentType* type);
  // `op` is kAdded, kChanged or kRemoved, and the type is tracked.
  void RequireMark(FilterOp op, const ComponentType& type, Stamp since);

  // Adds kTrue, or an operator on the last conditions.
  void Push(FilterOp op) { PushWord(static_cast<std::uint32_t>(op), 0); }

  const Program& program() const { return program_; }
  const std::vector<RowTest>& tests() const { return tests_; }
  bool by_row() const { return !tests_.empty(); }

  // `components` is sorted.
  Verdict Judge(const Catalog& catalog, std::span<const ComponentId> components) const;

  // Evaluates up to 64 rows of one archetype, with one result bit per row. `test(i)` returns the
  // bits for tests()[i].
  std::uint64_t Evaluate(const Catalog& catalog, std::span<const ComponentId> components,
                         absl::FunctionRef<std::uint64_t(std::size_t)> test) const;

  // The indices of the tests that every matching row passes.
  std::vector<std::size_t> NecessaryTests() const;

  friend bool operator==(const Predicate&, const Predicate&) = default;

 private:
  void PushWord(std::uint32_t op, std::size_t operand);
  void PushTest(const RowTest& test);

  Program program_;
  std::vector<RowTest> tests_;
};

// The time after which changes count: the end of a revision, or else of the running system's last
// run. Fails unless the type is tracked and there is such a time.
Stamp SinceFor(const State& state, const ComponentType& type,
               std::optional<std::uint64_t> revision);

// The same for any tracked type of that name.
Stamp SinceFor(const Progress& progress, const std::string& name,
               std::optional<std::uint64_t> revision);

}  // namespace orrery::internal
