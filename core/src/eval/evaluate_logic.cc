// The nodes that test for null, or decide for which rows their arguments are active.

#include <cstring>

#include "eval/evaluator.h"
#include "eval/transfer.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

void StartMask(const Flag* active, std::size_t count, Flag* mask) {
  if (active == nullptr) {
    std::memset(mask, 1, count);
  } else {
    std::memcpy(mask, active, count);
  }
}

constexpr auto kAndNot = [](Flag a, Flag b) -> Flag { return a & (b ^ 1); };

}  // namespace

// A row is decided by the first argument that is false (AND) or true (OR), and is inactive for
// later arguments. An undecided row is null if any argument was null.
Vec Evaluator::Junction(const Node& node, const Slice& slice, const Flag* active) {
  const std::size_t count = slice.count;
  const Flag settles = node.op == Op::kOr;
  Vec values;
  Flag* open = values.Allocate<Flag>(pool_);
  Flag* nulls = nullptr;
  StartMask(active, count, open);
  for (const NodePtr& arg : node.args) {
    const Vec term = Evaluate(*arg, slice, open);
    if (term.nulls == nullptr) {
      MapRows(
          count, open, [settles](Flag was, Flag value) -> Flag { return was & (value ^ settles); },
          open, term.as<Flag>());
      continue;
    }
    MapRows(
        count, open,
        [settles](Flag was, Flag value, Flag null) -> Flag {
          return was & ((value ^ settles) | null);
        },
        open, term.as<Flag>(), term.nulls);
    if (nulls == nullptr) std::memset(nulls = values.AllocateNulls(pool_), 0, count);
    MapRows(count, nulls, std::bit_or<Flag>(), nulls, term.nulls);
  }
  if (nulls != nullptr) MapRows(count, nulls, std::bit_and<Flag>(), nulls, open);
  if (settles != 0)
    MapRows(
        count, open, [](Flag value) -> Flag { return value ^ 1; }, open);
  return values;
}

// CASE and coalesce: each value in turn fills some of the rows that have no result yet.
Vec Evaluator::Choose(const Node& node, const Slice& slice, const Flag* active) {
  const std::size_t count = slice.count;
  const BufferPool::Buffer masks = pool_.Take();
  Flag* open = masks.as<Flag>();
  Flag* taken = open + kSliceRows;
  StartMask(active, count, open);
  Vec values = Repeat(node.lane, Value(), count, pool_);
  Flag* nulls = values.null_buffer.as<Flag>();
  for (std::size_t i = 0; i < node.args.size() && std::memchr(open, 1, count) != nullptr; ++i) {
    const bool last = i + 1 == node.args.size();
    std::memcpy(taken, open, count);
    if (node.op == Op::kCase && !last) {
      const Vec condition = Evaluate(*node.args[i++], slice, open);
      MapRows(count, taken, std::bit_and<Flag>(), taken, condition.as<Flag>());
      if (condition.nulls != nullptr) MapRows(count, taken, kAndNot, taken, condition.nulls);
    }
    const Vec value = Evaluate(*node.args[i], slice, taken);
    if (node.op == Op::kCoalesce && value.nulls != nullptr) {
      MapRows(count, taken, kAndNot, taken, value.nulls);
    }
    const auto blend = [](Flag take, auto fresh, auto old) { return take != 0 ? fresh : old; };
    WithLane(node.lane, [&]<class T>() {
      MapRows(count, values.data_buffer.as<T>(), blend, taken, value.as<T>(), values.as<T>());
    });
    if (value.nulls == nullptr) {
      MapRows(count, nulls, kAndNot, nulls, taken);
    } else {
      MapRows(count, nulls, blend, taken, value.nulls, nulls);
    }
    MapRows(count, open, kAndNot, open, taken);
  }
  if (!node.nullable) values.nulls = nullptr;
  return values;
}

Vec Evaluator::IsNull(const Node& node, const Slice& slice, const Flag* active) {
  Vec operand = Evaluate(*node.args[0], slice, active);
  if (operand.nulls == nullptr) return Repeat(Lane::kBool, false, slice.count, pool_);
  return {.data = operand.nulls, .data_buffer = std::move(operand.null_buffer)};
}

void RefuseNull(const Node& node, const Slice& slice, std::size_t row, const Evaluator& evaluator) {
  evaluator.Fail(
      node, slice, row, Reason::kInvalidValue,
      Cat("can't store null in ", node.label, " (coalesce() gives a value in its place)"));
}

Vec Evaluator::NotNull(const Node& node, const Slice& slice, const Flag* active) {
  Vec values = Evaluate(*node.args[0], slice, active);
  for (std::size_t i = 0; values.nulls != nullptr && i < slice.count; ++i) {
    if (values.nulls[i] != 0 && (active == nullptr || active[i] != 0))
      RefuseNull(node, slice, i, *this);
  }
  values.nulls = nullptr;
  return values;
}

}  // namespace orrery::internal
