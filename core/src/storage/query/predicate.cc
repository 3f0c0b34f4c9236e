#include "storage/query/predicate.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/limits.h"
#include "storage/state.h"

namespace orrery::internal {
namespace {

constexpr int kOpShift = 24;

// Operations besides FilterOp's.
constexpr std::uint32_t kHasIsotope = 0x80;
constexpr std::uint32_t kTest = 0x81;

// Runs a program over some kind of truth value. `leaf` returns the value of a word that has no
// operands.
template <class T, class Leaf, class Negate, class Join>
T Fold(const Predicate::Program& program, Leaf leaf, Negate negate, Join join) {
  Spend(8 * program.size());
  absl::InlinedVector<T, 8> stack = {leaf(static_cast<std::uint32_t>(FilterOp::kTrue), 0)};
  const auto join_top = [&](FilterOp op) {
    T right = std::move(stack.back());
    stack.pop_back();
    stack.back() = join(op, std::move(stack.back()), std::move(right));
  };
  for (const std::uint32_t word : program) {
    const auto op = static_cast<FilterOp>(word >> kOpShift);
    if (op == FilterOp::kNot) {
      stack.back() = negate(stack.back());
    } else if (op == FilterOp::kAnd || op == FilterOp::kOr || op == FilterOp::kXor) {
      join_top(op);
    } else {
      stack.push_back(leaf(word >> kOpShift, word & ((1 << kOpShift) - 1)));
    }
  }
  while (stack.size() > 1) join_top(FilterOp::kAnd);
  return std::move(stack.back());
}

bool Holds(const Catalog& catalog, std::span<const ComponentId> set, std::uint32_t op,
           std::uint32_t operand) {
  const ComponentId id{operand};
  if (op == kHasIsotope) {
    Spend(4 * set.size());
    return std::any_of(set.begin(), set.end(),
                       [&](ComponentId held) { return catalog[held].family == id; });
  }
  return op == static_cast<std::uint32_t>(FilterOp::kTrue) ||
         std::binary_search(set.begin(), set.end(), id);
}

}  // namespace

Predicate::Predicate(const State& state, const Filter& filter) {
  for (const FilterNode& node : FilterAccess::nodes(filter)) {
    if (node.op > FilterOp::kHas && node.op < FilterOp::kAdded) {
      Push(node.op);
      continue;
    }
    const bool refers = node.op == FilterOp::kRefersTo;
    const std::uint64_t target = node.argument.value_or(0);
    if (refers) state.Locate(Entity::FromBits(target));
    const bool any = refers && node.key == ComponentKey();
    const ComponentType* type = any ? nullptr : state.catalog->Resolve(node.key);
    if (node.op == FilterOp::kHas || (type == nullptr && !any)) {
      Require(type);
    } else if (!refers) {
      RequireMark(node.op, *type, SinceFor(state, *type, node.argument));
    } else if (any || !type->references.empty()) {
      PushTest({RowTest::Kind::kRefers, any ? ComponentId::kNone : type->id, target});
    } else {
      Fail(Reason::kInvalidRequest, type->name(), " has no ref field, and only those are indexed");
    }
  }
}

void Predicate::Require(const ComponentType* type) {
  const ComponentId id = type == nullptr ? ComponentId::kNone : type->id;
  if (type != nullptr && type->side()) return PushTest({RowTest::Kind::kHolds, id});
  PushWord(type != nullptr && type->is_family() ? kHasIsotope
                                                : static_cast<std::uint32_t>(FilterOp::kHas),
           static_cast<std::size_t>(id));
}

void Predicate::Exclude(const ComponentType* type) {
  Require(type);
  Push(FilterOp::kNot);
}

void Predicate::RequireMark(FilterOp op, const ComponentType& type, Stamp since) {
  op == FilterOp::kRemoved ? Exclude(&type) : Require(&type);
  PushTest({op == FilterOp::kChanged ? RowTest::Kind::kChanged : RowTest::Kind::kToggled, type.id,
            since});
  Push(FilterOp::kAnd);
}

void Predicate::PushTest(const RowTest& test) {
  PushWord(kTest, tests_.size());
  tests_.push_back(test);
}

void Predicate::PushWord(std::uint32_t op, std::size_t operand) {
  if (program_.size() >= kMaxFilterWords) {
    Fail(Reason::kLimitExceeded, "a filter can have at most ", kMaxFilterWords,
         " components and operators");
  }
  program_.push_back(op << kOpShift | static_cast<std::uint32_t>(operand));
}

Predicate::Verdict Predicate::Judge(const Catalog& catalog,
                                    std::span<const ComponentId> components) const {
  using enum Verdict;
  const auto of = [](bool truth) { return truth ? kYes : kNo; };
  return Fold<Verdict>(
      program_,
      [&](std::uint32_t op, std::uint32_t operand) {
        return op == kTest ? kByRow : of(Holds(catalog, components, op, operand));
      },
      [&](Verdict a) { return a == kByRow ? a : of(a == kNo); },
      [&](FilterOp op, Verdict a, Verdict b) {
        const Verdict decisive = of(op == FilterOp::kOr);
        if (op != FilterOp::kXor && (a == decisive || b == decisive)) return decisive;
        if (a == kByRow || b == kByRow) return kByRow;
        return op == FilterOp::kXor ? of(a != b) : a;
      });
}

std::uint64_t Predicate::Evaluate(const Catalog& catalog, std::span<const ComponentId> components,
                                  absl::FunctionRef<std::uint64_t(std::size_t)> test) const {
  return Fold<std::uint64_t>(
      program_,
      [&](std::uint32_t op, std::uint32_t operand) {
        return op == kTest ? test(operand)
                           : -std::uint64_t{Holds(catalog, components, op, operand)};
      },
      std::bit_not<>(),
      [](FilterOp op, std::uint64_t a, std::uint64_t b) {
        return op == FilterOp::kAnd ? a & b : op == FilterOp::kOr ? a | b : a ^ b;
      });
}

std::vector<std::size_t> Predicate::NecessaryTests() const {
  using Tests = std::vector<std::size_t>;
  return Fold<Tests>(
      program_,
      [](std::uint32_t op, std::uint32_t operand) {
        return op == kTest ? Tests{operand} : Tests();
      },
      [](const Tests&) { return Tests(); },
      [](FilterOp op, Tests a, const Tests& b) {
        if (op != FilterOp::kAnd) return Tests();
        a.insert(a.end(), b.begin(), b.end());
        return a;
      });
}

Stamp SinceFor(const State& state, const ComponentType& type,
               std::optional<std::uint64_t> revision) {
  if (!type.options().tracked) {
    Fail(Reason::kInvalidRequest, type.name(),
         " is not TRACKED, so the world doesn't know when it changed");
  }
  ExpectNoFamily(type);
  return SinceFor(state.progress, type.name(), revision);
}

Stamp SinceFor(const Progress& progress, const std::string& name,
               std::optional<std::uint64_t> revision) {
  if (!revision.has_value()) {
    if (progress.phase > 0) return progress.last_run;
    Fail(Reason::kInvalidRequest, "outside a system, changes of ", name,
         " need a revision to count from");
  }
  if (*revision >= kWithinTick &&
      *revision - kWithinTick <= StampOf(progress.revision + 1, progress.phase))
    return *revision - kWithinTick;
  if (*revision > progress.revision) {
    Fail(Reason::kInvalidValue, "there is no revision ", *revision, " yet; the world is at ",
         progress.revision);
  }
  return EndOf(*revision);
}

}  // namespace orrery::internal
