#include "eval/evaluator.h"

#include <cstring>

#include "eval/field_range.h"
#include "eval/kernels.h"
#include "eval/transfer.h"
#include "parallel/simd.h"

namespace orrery::internal {

using Op = Node::Op;

namespace {

// Whether the field is at the same offset in every row's own component.
bool HasOneOffset(const Node& field) {
  return field.args.empty() ||
         (!field.followed && !field.keyed && field.args[0]->uniform && !field.args[0]->nullable);
}

// If the node is a product with one uniform, non-null factor, returns the other factor.
const Node* ScaledIn(const Node& node) {
  if (node.kernel != kernels::Multiply || node.uniform) return nullptr;
  const std::size_t scale = node.args[1]->uniform ? 1 : 0;
  return node.args[scale]->uniform && !node.args[scale]->nullable ? node.args[1 - scale].get()
                                                                  : nullptr;
}

// `a + b * step`, or `a * keep + b * step`, which is most of what simulations do.
bool IsAddedProduct(const Node& node) {
  return node.kernel == kernels::Add && IsFloat(node.lane) && ScaledIn(*node.args[1]) != nullptr;
}

}  // namespace

Vec Evaluator::Evaluate(const Node& node, const Slice& slice, const Flag* active, void* into) {
  Spend(slice.count + 16);
  if (node.op == Op::kConstant) return Repeat(node.lane, node.constant, slice.count, pool_);
  if (node.op == Op::kInput)
    return Repeat(node.lane, environment_.inputs[node.number], slice.count, pool_);
  if (node.uniform && (slice.count > 1 || slice.has_entities())) {
    return Spread(node, slice.count, active);
  }
  return Compute(node, slice, active, into);
}

Vec Evaluator::Compute(const Node& node, const Slice& slice, const Flag* active, void* into) {
  switch (node.op) {
    case Op::kField:
      if (slice.values != nullptr) return FieldOfValues(node, slice);
      return HasOneOffset(node) && slice.archetype.has_value() ? Field(node, slice, active)
                                                               : ReadEachRow(node, slice, active);
    case Op::kEvent:
    case Op::kEventRevision:
      return EventField(node, slice);
    case Op::kVariable:
      return Variable(node);
    case Op::kResource:
      return Resource(node, slice, active);
    case Op::kHas:
      return node.args.empty() && slice.archetype.has_value() ? Has(node, slice)
                                                              : ReadEachRow(node, slice, active);
    case Op::kId:
      return node.followed ? ReadEachRow(node, slice, active) : Entities(slice);
    case Op::kName:
    case Op::kMarked:
      return ReadEachRow(node, slice, active);
    case Op::kIndex: {
      Vec values;
      auto* out = values.Allocate<std::uint64_t>(pool_);
      for (std::size_t i = 0; i < slice.count; ++i) out[i] = slice.Index(i);
      return values;
    }
    case Op::kRandom:
      return Random(node, slice);
    case Op::kGroupColumn:
      return ReadSlice((*slice.groups)[node.number], slice.first, slice.rows, slice.count, pool_);
    case Op::kSubquery:
    case Op::kExists:
      return Subquery(node, slice, active);
    case Op::kIn:
      return In(node, slice, active);
    case Op::kRelated:
      return Related(node, slice, active);
    case Op::kDepth:
      return Depth(node, slice, active);
    case Op::kCorrelated: {
      if (active != nullptr && std::memchr(active, 1, slice.count) == nullptr)
        return Repeat(node.lane, Value(), slice.count, pool_);
      const SubqueryResult& result = environment_.subqueries[node.number];
      OrThrow(result.error);
      return result.correlation->Answer(node, slice, active, *this);
    }
    case Op::kOuter:
    case Op::kInner:
      return OfPair(node, slice);
    case Op::kWindow:
      return OfWindow(node, slice);
    case Op::kAnd:
    case Op::kOr:
      return Junction(node, slice, active);
    case Op::kCase:
    case Op::kCoalesce:
      return Choose(node, slice, active);
    case Op::kIsNull:
      return IsNull(node, slice, active);
    case Op::kNotNull:
      return NotNull(node, slice, active);
    case Op::kKernel:
      if (std::optional<Vec> passed = TestFieldRange(node, slice, *this)) return *std::move(passed);
      return IsAddedProduct(node) ? AddProduct(node, slice, active, into)
                                  : RunKernel(node, slice, active, into);
    case Op::kConstant:
    case Op::kInput:
    case Op::kAggregate:
      break;
  }
  internal::Fail(Reason::kInternal, "an aggregate was left in an expression");
}

// Evaluates a uniform node once, and repeats the result.
Vec Evaluator::Spread(const Node& node, std::size_t count, const Flag* active) {
  const Flag wanted = active == nullptr || std::memchr(active, 1, count) != nullptr;
  Vec one = Compute(node, Slice(), &wanted, nullptr);
  if (count == 1) return one;
  Vec values;
  WithLane(node.lane, [&]<class T>() {
    MapRows(count, values.Allocate<T>(pool_), [value = *one.as<T>()] { return value; });
  });
  if (one.IsNull(0)) std::memset(values.AllocateNulls(pool_), 1, count);
  return values;
}

Vec Evaluator::RunKernel(const Node& node, const Slice& slice, const Flag* active, void* into) {
  Call call(*this, node, slice, active, into);
  Flag* nulls = nullptr;
  for (std::size_t i = 0; i < node.args.size(); ++i) {
    const Vec& argument = call.arguments_[i] = Evaluate(*node.args[i], slice, active);
    if (argument.nulls == nullptr) continue;
    if (nulls == nullptr) {
      nulls = call.result_.AllocateNulls(pool_);
      std::memcpy(nulls, argument.nulls, slice.count);
    } else {
      MapRows(slice.count, nulls, std::bit_or<Flag>(), nulls, argument.nulls);
    }
  }
  node.kernel(call);
  return std::move(call.result_);
}

Vec Evaluator::Apply(const Node& node, std::span<Vec> arguments, const Slice& row) {
  Call call(*this, node, row, nullptr, nullptr);
  std::move(arguments.begin(), arguments.end(), call.arguments_.begin());
  node.kernel(call);
  return std::move(call.result_);
}

// One loop reads both columns, so that their memory loads overlap. It still rounds after each
// operation.
Vec Evaluator::AddProduct(const Node& node, const Slice& slice, const Flag* active, void* into) {
  const Flag wanted = active == nullptr || std::memchr(active, 1, slice.count) != nullptr;
  Vec terms[2];
  Vec scales[2];
  for (std::size_t i = 0; i < 2; ++i) {
    const Node& summand = *node.args[i];
    if (ScaledIn(summand) == nullptr) {
      terms[i] = Evaluate(summand, slice, active);
      continue;
    }
    for (const NodePtr& factor : summand.args) {
      (factor->uniform ? scales[i] : terms[i]) =
          factor->uniform ? Evaluate(*factor, Slice(), &wanted) : Evaluate(*factor, slice, active);
    }
  }
  Vec values{.data = into};
  WithFloat(node.lane, [&]<class T>() {
    T* out = into != nullptr ? static_cast<T*>(into) : values.Allocate<T>(pool_);
    const auto map = [&](auto sum) {
      MapRows(slice.count, out, sum, terms[0].as<T>(), terms[1].as<T>());
    };
    const T step = *scales[1].as<T>();
    if (scales[0].data == nullptr) return map([=](T a, T b) { return a + b * step; });
    map([=, keep = *scales[0].as<T>()](T a, T b) { return a * keep + b * step; });
  });
  if (terms[0].nulls != nullptr || terms[1].nulls != nullptr) {
    const auto nulls_of = [&](int i) { return terms[terms[i].nulls != nullptr ? i : 1 - i].nulls; };
    MapRows(slice.count, values.AllocateNulls(pool_), std::bit_or<Flag>(), nulls_of(0),
            nulls_of(1));
  }
  return values;
}

Vec Evaluator::Test(const Node& condition, const Slice& slice) {
  Vec values = Evaluate(condition, slice);
  if (values.nulls == nullptr) return values;
  Vec passed;
  MapRows(
      slice.count, passed.Allocate<Flag>(pool_),
      [](Flag value, Flag null) -> Flag { return value & (null ^ 1); }, values.as<Flag>(),
      values.nulls);
  return passed;
}

Value Evaluator::EvaluateOnce(const Node& node) {
  return ValueOf(node.lane, Evaluate(node, Slice()), 0);
}

std::string_view Evaluator::Keep(std::string text) {
  Spend(text.size());
  text_bytes_ += text.size();
  constexpr std::size_t kChargeStep = 1 << 20;
  text_memory_.RaiseTo(text_bytes_ / kChargeStep * kChargeStep);
  return *texts_.emplace_back(std::make_unique<std::string>(std::move(text)));
}

void Evaluator::ForgetText() {
  texts_.clear();
  text_bytes_ = 0;
}

bool Evaluator::NeedsNoBuffer(const Node& node) {
  return IsAddedProduct(node) && !node.nullable && node.args[0]->op == Op::kField &&
         ScaledIn(*node.args[1])->op == Op::kField;
}

void Evaluator::ReserveFor(const Node& node) {
  constexpr std::size_t kBuffersALevel = 2 * (Call::kMaxArguments + 1);
  pool_.Reserve(std::min<std::size_t>(kBuffersALevel * node.height, 2 * node.size + 2));
}

void Evaluator::Fail(const Node& node, const Slice& slice, std::size_t row, Reason reason,
                     const std::string& message) const {
  const State& state = environment_.state;
  std::string where;
  if (slice.archetype.has_value()) {
    const std::uint32_t index = state[*slice.archetype].IndicesIn(slice.page)[slice.Row(row)];
    where = ", at entity " + state.Describe(state.entities.At(index));
  } else if (slice.has_entities() && !slice.events) {
    const Entity entity =
        reinterpret_cast<const Entity*>(slice.pairs->inner[0].data.data())[slice.pairs->rows[row]];
    if (entity.generation() > 0) where = ", at entity " + state.Describe(entity);
  }
  environment_.source.Fail(node.span, reason, message, where);
}

Value Call::ValueAt(std::size_t argument, std::size_t row) const {
  return ValueOf(lane(argument), arguments_[argument], row);
}

}  // namespace orrery::internal
