#include "storage/predicate.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

constexpr int kOpShift = 24;

}  // namespace

Predicate::Predicate(const Catalog& catalog, const Filter& filter) {
  for (const FilterNode& node : FilterAccess::nodes(filter)) {
    const ComponentType* type = node.op == FilterOp::kHas ? catalog.Resolve(node.key) : nullptr;
    Push(node.op, type == nullptr ? ComponentId::kNone : type->id);
  }
}

void Predicate::Require(ComponentId id) { Push(FilterOp::kHas, id); }

void Predicate::Exclude(ComponentId id) {
  Push(FilterOp::kHas, id);
  Push(FilterOp::kNot);
}

void Predicate::Push(FilterOp op, ComponentId id) {
  if (program_.size() >= kMaxFilterWords) {
    Fail(Reason::kLimitExceeded, "a filter can have at most ", kMaxFilterWords,
         " components and operators");
  }
  program_.push_back(static_cast<std::uint32_t>(op) << kOpShift | static_cast<std::uint32_t>(id));
}

bool Predicate::Matches(std::span<const ComponentId> components) const {
  absl::InlinedVector<bool, 32> stack;
  for (const std::uint32_t word : program_) {
    const auto op = static_cast<FilterOp>(word >> kOpShift);
    if (op == FilterOp::kHas) {
      const auto id = static_cast<ComponentId>(word & ((1 << kOpShift) - 1));
      stack.push_back(std::binary_search(components.begin(), components.end(), id));
    } else if (op == FilterOp::kTrue) {
      stack.push_back(true);
    } else if (op == FilterOp::kNot) {
      stack.back() = !stack.back();
    } else {
      const bool right = stack.back();
      stack.pop_back();
      bool& left = stack.back();
      left = op == FilterOp::kAnd  ? left && right
             : op == FilterOp::kOr ? left || right
                                   : left != right;
    }
  }
  return std::find(stack.begin(), stack.end(), false) == stack.end();
}

}  // namespace orrery::internal
