// Steps that compute a value. Common operations have their own steps. Any other operation, and any
// that is about to fail, runs its kernel on one row.

#include <functional>
#include <limits>

#include "eval/kernels.h"
#include "eval/operations.h"
#include "eval/transfer.h"
#include "exec/machine/machine.h"
#include "exec/machine/steps.h"

namespace orrery::internal::vm::steps {
namespace {

using Int = std::int64_t;
using Text = std::string_view;

[[gnu::noinline]] void RunKernel(Address at, Register* r, Machine& m) {
  const Node& node = at->Detail<Node>();
  const std::array<Reg, 3> from = {at->a, at->b, static_cast<Reg>(at->c)};
  std::array<Vec, 3> arguments;
  alignas(Text) std::byte values[3][sizeof(Text)];
  for (std::size_t i = 0; i < node.args.size(); ++i) {
    if (r[from[i]].null) return r[at->to].SetNull();
    WithLane(node.args[i]->lane,
             [&]<class T>() { arguments[i].data = new (values[i]) T(r[from[i]].As<T>()); });
  }
  m.Enter(at);
  Spend(64);
  m.SetRow(at->to, m.evaluator().Apply(node, arguments, Slice()));
}

ORRERY_STEP(AnyKernel) {
  RunKernel(at, r, m);
  return Go(at, r, m);
}

template <class T, const auto& kOperation>
ORRERY_STEP(Unary) {
  r[at->to].Set(kOperation(r[at->a].As<T>()), r[at->a].null);
  return Go(at, r, m);
}

template <class T, const auto& kOperation>
ORRERY_STEP(Binary) {
  const Register& a = r[at->a];
  const Register& b = r[at->b];
  r[at->to].Set(kOperation(a.As<T>(), b.As<T>()), a.null | b.null);
  return Go(at, r, m);
}

// `kTry(a, b, result)` returns false to fall back to the kernel.
template <class T, const auto& kTry>
ORRERY_STEP(Checked) {
  const Register& a = r[at->a];
  const Register& b = r[at->b];
  T result;
  if (!kTry(a.As<T>(), b.As<T>(), result)) [[unlikely]]
    return AnyKernel(at, r, m);
  r[at->to].Set(result, a.null | b.null);
  return Go(at, r, m);
}

template <class T>
ORRERY_STEP(Narrow) {
  if (!std::in_range<T>(r[at->a].As<Int>())) [[unlikely]]
    return AnyKernel(at, r, m);
  r[at->to].Copy(r[at->a]);
  return Go(at, r, m);
}

ORRERY_STEP(RandomInteger) {
  const Register& low = r[at->b];
  const Register& high = r[at->c];
  if (low.As<Int>() > high.As<Int>()) [[unlikely]]
    return AnyKernel(at, r, m);
  r[at->to].Set(operations::kBetween(r[at->a].bits, low.As<Int>(), high.As<Int>()),
                low.null | high.null);
  return Go(at, r, m);
}

template <class T, const auto& kCompare, bool kWhen>
ORRERY_STEP(Branch) {
  const Register& a = r[at->a];
  const Register& b = r[at->b];
  const bool holds = kCompare(a.As<T>(), b.As<T>()) & !(a.null | b.null);
  return holds == kWhen ? at + at->c : Go(at, r, m);
}

constexpr std::plus<> kPlus;
constexpr std::minus<> kMinus;
constexpr std::multiplies<> kTimes;
constexpr std::divides<> kDivided;
constexpr std::negate<> kNegated;
constexpr std::bit_and<> kBoth;
constexpr std::bit_or<> kEither;
constexpr std::equal_to<> kEqual;
constexpr std::not_equal_to<> kNotEqual;
constexpr std::less<> kLess;
constexpr std::less_equal<> kLessOrEqual;
constexpr auto kNot = [](Flag x) -> Flag { return x ^ 1; };
constexpr auto kIsNan = [](auto x) { return std::isnan(x); };
template <class To>
constexpr auto kConverted = [](auto x) { return static_cast<To>(x); };

constexpr auto kTryPlus = [](Int a, Int b, Int& c) { return !__builtin_add_overflow(a, b, &c); };
constexpr auto kTryMinus = [](Int a, Int b, Int& c) { return !__builtin_sub_overflow(a, b, &c); };
constexpr auto kTryTimes = [](Int a, Int b, Int& c) { return !__builtin_mul_overflow(a, b, &c); };
template <const auto& kOperation>
constexpr auto kTryDividing =
    [](Int a, Int b, Int& c) { return b > 0 && (c = kOperation(a, b), true); };
template <const auto& kOperation>
constexpr auto kTryOnRing = []<class T>(T gap, T period, T& c) {
  return operations::kIsPeriod(period) && (c = kOperation(gap, period), true);
};

template <const auto& kOperation>
ORRERY_STEP(OfInteger) {
  if (r[at->a].As<Int>() == std::numeric_limits<Int>::min()) [[unlikely]]
    return AnyKernel(at, r, m);
  return Unary<Int, kOperation>(at, r, m);
}

template <class T>
Step ForFloats(Kernel kernel) {
  namespace k = kernels;
  namespace o = operations;
  const std::pair<Kernel, Step> steps[] = {{k::Add, Binary<T, kPlus>},
                                           {k::Subtract, Binary<T, kMinus>},
                                           {k::Multiply, Binary<T, kTimes>},
                                           {k::Divide, Binary<T, kDivided>},
                                           {k::Remainder, Binary<T, o::kRemainder>},
                                           {k::Wrap, Binary<T, o::kWrap>},
                                           {k::Share, Binary<T, o::kShare>},
                                           {k::Least, Binary<T, o::kLeast>},
                                           {k::Greatest, Binary<T, o::kGreatest>},
                                           {k::ShorterWay, Checked<T, kTryOnRing<o::kShorterWay>>},
                                           {k::ShorterGap, Checked<T, kTryOnRing<o::kShorterGap>>},
                                           {k::Negate, Unary<T, kNegated>},
                                           {k::Abs, Unary<T, o::kAbs>},
                                           {k::Sign, Unary<T, o::kSign>},
                                           {k::Floor, Unary<T, o::kFloor>},
                                           {k::Ceil, Unary<T, o::kCeil>},
                                           {k::Sqrt, Unary<T, o::kSqrt>},
                                           {k::Square, Unary<T, o::kSquare>},
                                           {k::IsNan, Unary<T, kIsNan>}};
  for (const auto& [its, step] : steps) {
    if (its == kernel) return step;
  }
  return nullptr;
}

Step ForIntegers(Kernel kernel) {
  namespace k = kernels;
  namespace o = operations;
  const std::pair<Kernel, Step> steps[] = {
      {k::Add, Checked<Int, kTryPlus>},
      {k::Subtract, Checked<Int, kTryMinus>},
      {k::Multiply, Checked<Int, kTryTimes>},
      {k::Divide, Checked<Int, kTryDividing<kDivided>>},
      {k::Remainder, Checked<Int, kTryDividing<o::kRemainder>>},
      {k::Wrap, Checked<Int, kTryDividing<o::kWrap>>},
      {k::Least, Binary<Int, o::kLeast>},
      {k::Greatest, Binary<Int, o::kGreatest>},
      {k::BitAnd, Binary<Int, kBoth>},
      {k::BitOr, Binary<Int, kEither>},
      {k::Negate, OfInteger<kNegated>},
      {k::Abs, OfInteger<o::kAbs>},
      {k::Sign, Unary<Int, o::kSign>}};
  for (const auto& [its, step] : steps) {
    if (its == kernel) return step;
  }
  return nullptr;
}

Step ForConversion(Lane from, ScalarType to) {
  return WithLane(from, [&]<class From>() {
    return WithScalar(to, [&]<class To>() -> Step {
      if constexpr (std::is_floating_point_v<To> && std::is_arithmetic_v<From>) {
        return Unary<From, kConverted<To>>;
      } else if constexpr (std::is_same_v<From, Int> && std::is_integral_v<To> &&
                           !std::is_same_v<To, bool>) {
        return Narrow<To>;
      }
      return nullptr;
    });
  });
}

// Calls `make.operator()<T, kCompare>()` for a comparison within one lane that is not text.
template <class F>
Step ForComparison(const Node& node, F make) {
  if (node.args.size() != 2 || node.args[0]->lane != node.args[1]->lane) return nullptr;
  return WithLane(node.args[0]->lane, [&]<class T>() -> Step {
    if constexpr (!std::is_same_v<T, Text>) {
      if (node.kernel == kernels::Equal) return make.template operator()<T, kEqual>();
      if (node.kernel == kernels::NotEqual) return make.template operator()<T, kNotEqual>();
      if (node.kernel == kernels::Less) return make.template operator()<T, kLess>();
      if (node.kernel == kernels::LessOrEqual) return make.template operator()<T, kLessOrEqual>();
    }
    return nullptr;
  });
}

ORRERY_STEP(Move) {
  r[at->to].Copy(r[at->a]);
  return Go(at, r, m);
}

ORRERY_STEP(MoveText) {
  m.Enter(at);
  m.Assign(at->to, r[at->a]);
  return Go(at, r, m);
}

template <class T>
ORRERY_STEP(Load) {
  Register& to = r[at->to];
  if (r[at->a].null) [[unlikely]] {
    to.SetNull();
  } else {
    const Computed<T> value = LoadField<T>(r[at->a].As<const std::byte*>() + at->b);
    if constexpr (std::is_same_v<Computed<T>, Text>) {
      m.Enter(at);
      m.SetText(at->to, value);
    } else if constexpr (std::is_same_v<T, Entity>) {
      to.Set(value, !value);
    } else {
      to.Set(value);
    }
  }
  return Go(at, r, m);
}

template <bool kSalted, bool kAllBits>
ORRERY_STEP(Random) {
  const Node& node = at->Detail<Node>();
  const std::uint64_t key = r[at->a].bits;
  const std::uint64_t bits =
      kSalted ? SaltedDraw(key, node.salt, r[at->b].bits, r[at->c].bits)
              : Draw(key, node.number, node.column, r[at->b].bits, r[at->c].bits);
  kAllBits ? r[at->to].Set(bits) : r[at->to].Set(ToUnit(bits));
  return Go(at, r, m);
}

[[gnu::noinline]] ORRERY_STEP(FetchAndLocate) {
  m.pages().Fetch(at->b, m.state().entities.Find(r[at->a].As<Entity>()), m.state(),
                  m.program().paged[at->b]);
  return Locate(at, r, m);
}

[[gnu::noinline]] void EvaluateNode(Address at, Machine& m) {
  m.Enter(at);
  m.SetRow(at->to, m.evaluator().Evaluate(at->Detail<Node>(), Slice()));
}

}  // namespace

Step ForMove(Lane lane) { return IsText(lane) ? MoveText : Move; }

Step ForKernel(const Node& node) {
  const Lane lane = node.args[0]->lane;
  const bool one_lane =
      std::ranges::all_of(node.args, [&](const NodePtr& arg) { return arg->lane == lane; });
  Step step = ForComparison(
      node, []<class T, const auto & kCompare>()->Step { return Binary<T, kCompare>; });
  if (step != nullptr) return step;
  if (node.kernel == kernels::Not) return Unary<Flag, kNot>;
  if (node.kernel == kernels::RandomInteger) return RandomInteger;
  if (node.kernel == kernels::Cast || node.kernel == kernels::Store) {
    step = ForConversion(lane, node.scalar);
  } else if (one_lane && IsFloat(lane)) {
    step = WithFloat(lane, [&]<class T>() { return ForFloats<T>(node.kernel); });
  } else if (one_lane && lane == Lane::kInt && node.lane == Lane::kInt) {
    step = ForIntegers(node.kernel);
  }
  return step != nullptr ? step : AnyKernel;
}

Step ForBranch(const Node& node, bool when) {
  return ForComparison(
      node, [&]<class T, const auto & kCompare>()->Step {
        return when ? Branch<T, kCompare, true> : Branch<T, kCompare, false>;
      });
}

Step ForLoad(ScalarType scalar) {
  return WithScalar(scalar, []<class T>() -> Step { return Load<T>; });
}

Step ForRandom(const Node& node) {
  const bool all_bits = node.lane == Lane::kUInt;
  if (node.salt != 0) return all_bits ? Random<true, true> : Random<true, false>;
  return all_bits ? Random<false, true> : Random<false, false>;
}

ORRERY_STEP(IsNull) {
  r[at->to].Set(r[at->a].null);
  return Go(at, r, m);
}

ORRERY_STEP(IsPresent) {
  r[at->to].Set(!r[at->a].null);
  return Go(at, r, m);
}

ORRERY_STEP(Junction) {
  const Register& term = r[at->a];
  if (!term.null && term.As<Flag>() == at->b) {
    r[at->to].Set(at->b);
    return at + at->c;
  }
  r[at->to].null |= term.null;
  return Go(at, r, m);
}

ORRERY_STEP(NotNull) {
  if (!r[at->a].null) [[likely]]
    return Go(at, r, m);
  m.Enter(at);
  RefuseNull(at->Detail<Node>(), Slice(), 0, m.evaluator());
}

ORRERY_STEP(Evaluate) {
  EvaluateNode(at, m);
  return Go(at, r, m);
}

ORRERY_STEP(Salt) {
  r[at->to].Set(Derive(r[at->a].bits, r[at->b].bits));
  return Go(at, r, m);
}

ORRERY_STEP(FetchInput) {
  m.Enter(at);
  m.source().At(at->Detail<Span>(), [&] { m.FetchInput(at->a); });
  return at + 1;
}

ORRERY_STEP(Locate) {
  const Location location = m.state().entities.Find(r[at->a].As<Entity>());
  const PageCache::Page* page = m.pages().Find(at->b, location);
  if (page == nullptr) [[unlikely]]
    return FetchAndLocate(at, r, m);
  r[at->to].Set(page->Cell(location), page->data == nullptr);
  return Go(at, r, m);
}

ORRERY_STEP(LocateSide) {
  const Entity entity = r[at->a].As<Entity>();
  const SideTable& side = *m.state().SideTableOf(ComponentId{at->b});
  const std::byte* value = m.state().entities.Find(entity) ? side.Find(entity.index()) : nullptr;
  r[at->to].Set(value, value == nullptr);
  return Go(at, r, m);
}

ORRERY_STEP(LocateElement) {
  r[at->to].Set(r[at->a].bits + r[at->b].bits * at->c, r[at->a].null | r[at->b].null);
  return Go(at, r, m);
}

ORRERY_STEP(Living) {
  const Entity entity = r[at->a].As<Entity>();
  m.state().entities.Find(entity) ? r[at->to].Set(entity) : r[at->to].SetNull();
  return Go(at, r, m);
}

}  // namespace orrery::internal::vm::steps
