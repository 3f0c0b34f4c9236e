#include "bind/functions.h"

#include <algorithm>
#include <numbers>

#include "eval/kernels.h"

namespace orrery::internal {
namespace {

namespace k = kernels;
using Args = std::vector<NodePtr>;
using Site = Function::Site;

NodePtr Floats(const Site& site, Kernel kernel, Args args) {
  const Lane lane = site.typing.UnifyAsFloats(args, site.span);
  return site.typing.Apply(kernel, lane, std::move(args), site.span);
}

NodePtr Combine(const Site& site, Kernel kernel, const NodePtr& a, const NodePtr& b) {
  return site.typing.Arithmetic(kernel, a, b, site.span);
}

NodePtr Literal(const Site& site, const Value& value) {
  return site.typing.Constant(value, site.span);
}

NodePtr OfFloats(const Site& site, Args args) {
  return Floats(site, site.function.kernel, std::move(args));
}

// Binds floor() and the like, which leave an integer unchanged.
NodePtr ToWhole(const Site& site, Args args) {
  NodePtr number = site.typing.Number(args[0]);
  return IsInteger(number->lane) ? number : OfFloats(site, {number});
}

NodePtr Round(const Site& site, Args args) {
  if (args.size() == 1) return ToWhole(site, std::move(args));
  Typing& typing = site.typing;
  const NodePtr number = typing.Number(args[0]);
  return typing.Apply(site.function.kernel == k::Round ? k::RoundToDigits : k::TruncToDigits,
                      number->lane, {number, typing.Integer(args[1])}, site.span,
                      IsInteger(number->lane));
}

NodePtr OfNumber(const Site& site, Args args) {
  const NodePtr number = site.typing.Number(args[0]);
  return site.typing.Apply(site.function.kernel, number->lane, {number}, site.span,
                           IsInteger(number->lane));
}

NodePtr OfTwoNumbers(const Site& site, Args args) {
  return Combine(site, site.function.kernel, args[0], args[1]);
}

NodePtr Log(const Site& site, Args args) {
  if (args.size() == 1) return Floats(site, k::Log10, std::move(args));
  site.typing.UnifyAsFloats(args, site.span);
  return Combine(site, k::Divide, Floats(site, k::Log2, {args[1]}),
                 Floats(site, k::Log2, {args[0]}));
}

NodePtr IsNan(const Site& site, Args args) {
  site.typing.UnifyAsFloats(args, site.span);
  return site.typing.Apply(k::IsNan, Lane::kBool, std::move(args), site.span);
}

NodePtr Pi(const Site& site, Args /*args*/) { return Literal(site, std::numbers::pi); }

NodePtr Radians(const Site& site, Args args) {
  return Combine(site, k::Multiply, args[0], Literal(site, std::numbers::pi / 180));
}

NodePtr Degrees(const Site& site, Args args) {
  return Combine(site, k::Multiply, args[0], Literal(site, 180 / std::numbers::pi));
}

// Converts a mix of i64s and u64s to the one type that can hold their least (i64) or greatest
// (u64). Arguments of the other type are first clamped to its range, which can't change the result.
void MeetSigns(const Site& site, Kernel extreme, Args& args) {
  Typing& typing = site.typing;
  if (typing.semantics() < Semantics::kFormat2) return;
  const auto in_lane = [](Lane lane) {
    return [=](const NodePtr& arg) { return arg->lane == lane; };
  };
  const auto may_be_negative = [&](const NodePtr& arg) {
    if (arg->lane != Lane::kInt || arg->scalar >= ScalarType::kU8) return false;
    const NodePtr known = typing.Pinned(arg);
    const auto* number = known->constant.If<std::int64_t>();
    return known->op != Node::Op::kConstant || (number != nullptr && *number < 0);
  };
  if (std::ranges::none_of(args, in_lane(Lane::kUInt)) ||
      std::ranges::any_of(args, [](const NodePtr& arg) { return IsFloat(arg->lane); }) ||
      std::ranges::none_of(args, may_be_negative))
    return;
  const bool least = extreme == k::Least;
  const Lane other = least ? Lane::kUInt : Lane::kInt;
  const NodePtr edge = typing.As(Literal(site, least ? INT64_MAX : 0), other);
  for (NodePtr& arg : args) {
    if (arg->lane != other) continue;
    arg = typing.As(typing.Apply(extreme, other, {arg, edge}, site.span),
                    least ? Lane::kInt : Lane::kUInt);
  }
}

// least and greatest skip nulls, as in PostgreSQL. Halving keeps the tree shallow.
NodePtr Extreme(const Site& site, Args args) {
  MeetSigns(site, site.function.kernel, args);
  const Lane lane = site.typing.Unify(args, site.span);
  if (args.size() == 1) return args[0];
  const auto middle = args.begin() + std::ssize(args) / 2;
  const NodePtr a = Extreme(site, {args.begin(), middle});
  const NodePtr b = Extreme(site, {middle, args.end()});
  const NodePtr both = site.typing.Apply(site.function.kernel, lane, {a, b}, site.span);
  return both->nullable ? site.typing.Coalesce({both, a, b}, site.span) : both;
}

NodePtr Clamp(const Site& site, Args args) {
  if (std::ranges::all_of(args, [](const NodePtr& arg) { return IsInteger(arg->lane); })) {
    const auto extreme = [&](Kernel kernel, Args two) {
      MeetSigns(site, kernel, two);
      const Lane lane = site.typing.Unify(two, site.span);
      return site.typing.Apply(kernel, lane, std::move(two), site.span);
    };
    return extreme(k::Least, {extreme(k::Greatest, {args[0], args[1]}), args[2]});
  }
  const Lane lane = site.typing.Unify(args, site.span);
  const NodePtr raised = site.typing.Apply(k::Greatest, lane, {args[0], args[1]}, site.span);
  const NodePtr clamped = site.typing.Apply(k::Least, lane, {raised, args[2]}, site.span);
  if (!IsFloat(lane)) return clamped;
  return site.typing.Case({IsNan(site, {args[0]})}, {args[0], clamped}, site.span);
}

NodePtr Coalesce(const Site& site, Args args) {
  return site.typing.Coalesce(std::move(args), site.span);
}

NodePtr NullIf(const Site& site, Args args) {
  return site.typing.Case({site.typing.Compare("=", args[0], args[1], site.span)},
                          {Literal(site, Value()), args[0]}, site.span);
}

NodePtr Draw(const Site& site, std::uint32_t which) {
  return site.typing.Random(Lane::kF64, site.place, 2 * site.element + which, site.span);
}

NodePtr RandomInteger(const Site& site, Args args) {
  Typing& typing = site.typing;
  for (NodePtr& bound : args) bound = typing.As(typing.Integer(bound), Lane::kInt);
  args.insert(args.begin(), typing.Random(Lane::kUInt, site.place, 2 * site.element, site.span));
  return typing.Apply(k::RandomInteger, Lane::kInt, std::move(args), site.span, true);
}

NodePtr OfDistribution(const Site& site, Args args) {
  Typing& typing = site.typing;
  const auto lane = [&](std::size_t i) {
    return site.function.types[i] == 'i' ? Lane::kInt : Lane::kF64;
  };
  for (std::size_t i = 0; i < args.size(); ++i)
    args[i] = typing.As(typing.Number(args[i]), lane(i + 1));
  args.insert(args.begin(), typing.Random(Lane::kUInt, site.place, 2 * site.element, site.span));
  return typing.Apply(site.function.kernel, lane(0), std::move(args), site.span, true);
}

NodePtr Alive(const Site& site, Args args) {
  Typing& typing = site.typing;
  const NodePtr living = typing.Finish({.op = Node::Op::kId,
                                        .lane = Lane::kEntity,
                                        .scalar = ScalarType::kEntity,
                                        .span = site.span,
                                        .args = {typing.Expect(args[0], Lane::kEntity)},
                                        .followed = true,
                                        .nullable = true});
  return typing.Not(typing.IsNull(living, site.span), site.span);
}

NodePtr Random(const Site& site, Args /*args*/) { return Draw(site, 0); }

// By the Box-Muller transform.
NodePtr Normal(const Site& site, Args args) {
  const NodePtr log =
      Floats(site, k::Ln, {Combine(site, k::Subtract, Literal(site, 1.0), Draw(site, 0))});
  const NodePtr radius =
      Floats(site, k::Sqrt, {Combine(site, k::Multiply, Literal(site, -2.0), log)});
  const NodePtr angle =
      Combine(site, k::Multiply, Literal(site, 2 * std::numbers::pi), Draw(site, 1));
  NodePtr value = Combine(site, k::Multiply, radius, Floats(site, k::Cos, {angle}));
  if (args.size() > 1) value = Combine(site, k::Multiply, value, args[1]);
  return args.empty() ? value : Combine(site, k::Add, args[0], value);
}

NodePtr OfDate(const Site& site, Args args) {
  return site.typing.Apply(site.function.kernel, Lane::kInt,
                           {site.typing.Expect(args[0], Lane::kDate)}, site.span);
}

NodePtr MakeDate(const Site& site, Args args) {
  for (NodePtr& part : args) part = site.typing.As(site.typing.Integer(part), Lane::kInt);
  return site.typing.Apply(k::MakeDate, Lane::kDate, std::move(args), site.span, true);
}

NodePtr OfText(const Site& site, Args args) {
  const std::string_view types = site.function.types;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i]->lane == Lane::kBytes && site.function.kernel == k::Length) continue;
    args[i] = types[i + 1] == 's' ? site.typing.Expect(args[i], Lane::kString)
                                  : site.typing.Integer(args[i]);
  }
  const Lane lane = types[0] == 's' ? Lane::kString : types[0] == 'i' ? Lane::kInt : Lane::kBool;
  return site.typing.Apply(site.function.kernel, lane, std::move(args), site.span, true);
}

// Takes any types, and skips nulls.
NodePtr Concat(const Site& site, Args args) {
  Typing& typing = site.typing;
  if (args.size() == 1) {
    return typing.Coalesce(
        {typing.Cast(args[0], ScalarType::kString, site.span), Literal(site, "")}, site.span);
  }
  const auto middle = args.begin() + std::ssize(args) / 2;
  return typing.Apply(k::Concat, Lane::kString,
                      {Concat(site, {args.begin(), middle}), Concat(site, {middle, args.end()})},
                      site.span, true);
}

constexpr Function kFunctions[] = {
    {"abs", 1, 1, OfNumber, k::Abs},
    {"acos", 1, 1, OfFloats, k::Acos},
    {"alive", 1, 1, Alive},
    {"asin", 1, 1, OfFloats, k::Asin},
    {"atan", 1, 1, OfFloats, k::Atan},
    {"atan2", 2, 2, OfFloats, k::Atan2},
    {"beta", 2, 2, OfDistribution, k::Beta, "fff"},
    {"binomial", 2, 2, OfDistribution, k::Binomial, "iif"},
    {"cbrt", 1, 1, OfFloats, k::Cbrt},
    {"ceil", 1, 1, ToWhole, k::Ceil},
    {"ceiling", 1, 1, ToWhole, k::Ceil},
    {"clamp", 3, 3, Clamp},
    {"coalesce", 1, Function::kAny, Coalesce},
    {"concat", 1, Function::kAny, Concat},
    {"cos", 1, 1, OfFloats, k::Cos},
    {"cosh", 1, 1, OfFloats, k::Cosh},
    {"day", 1, 1, OfDate, k::Day},
    {"day_of_year", 1, 1, OfDate, k::DayOfYear},
    {"degrees", 1, 1, Degrees},
    {"ends_with", 2, 2, OfText, k::EndsWith, "bss"},
    {"exp", 1, 1, OfFloats, k::Exp},
    {"exponential", 1, 1, OfDistribution, k::Exponential, "ff"},
    {"floor", 1, 1, ToWhole, k::Floor},
    {"gamma", 2, 2, OfDistribution, k::Gamma, "fff"},
    {"greatest", 1, Function::kAny, Extreme, k::Greatest},
    {"isnan", 1, 1, IsNan},
    {"least", 1, Function::kAny, Extreme, k::Least},
    {"left", 2, 2, OfText, k::Left, "ssi"},
    {"length", 1, 1, OfText, k::Length, "is"},
    {"ln", 1, 1, OfFloats, k::Ln},
    {"log", 1, 2, Log},
    {"log10", 1, 1, OfFloats, k::Log10},
    {"log2", 1, 1, OfFloats, k::Log2},
    {"lognormal", 2, 2, OfDistribution, k::Lognormal, "fff"},
    {"lower", 1, 1, OfText, k::Lower, "ss"},
    {"ltrim", 1, 2, OfText, k::LeftTrim, "sss"},
    {"make_date", 3, 3, MakeDate},
    {"mod", 2, 2, OfTwoNumbers, k::Remainder},
    {"month", 1, 1, OfDate, k::Month},
    {"negative_binomial", 2, 2, OfDistribution, k::NegativeBinomial, "iff"},
    {"normal", 0, 2, Normal},
    {"nullif", 2, 2, NullIf},
    {"pi", 0, 0, Pi},
    {"poisson", 1, 1, OfDistribution, k::Poisson, "if"},
    {"pow", 2, 2, OfFloats, k::Pow},
    {"power", 2, 2, OfFloats, k::Pow},
    {"radians", 1, 1, Radians},
    {"random", 0, 0, Random},
    {"random_int", 2, 2, RandomInteger},
    {"repeat", 2, 2, OfText, k::RepeatText, "ssi"},
    {"replace", 3, 3, OfText, k::Replace, "ssss"},
    {"right", 2, 2, OfText, k::Right, "ssi"},
    {"round", 1, 2, Round, k::Round},
    {"rtrim", 1, 2, OfText, k::RightTrim, "sss"},
    {"sign", 1, 1, OfNumber, k::Sign},
    {"sin", 1, 1, OfFloats, k::Sin},
    {"sinh", 1, 1, OfFloats, k::Sinh},
    {"sqrt", 1, 1, OfFloats, k::Sqrt},
    {"starts_with", 2, 2, OfText, k::StartsWith, "bss"},
    {"strpos", 2, 2, OfText, k::Strpos, "iss"},
    {"substr", 2, 3, OfText, k::Substr, "ssii"},
    {"substring", 2, 3, OfText, k::Substr, "ssii"},
    {"tan", 1, 1, OfFloats, k::Tan},
    {"tanh", 1, 1, OfFloats, k::Tanh},
    {"trim", 1, 2, OfText, k::Trim, "sss"},
    {"trunc", 1, 2, Round, k::Trunc},
    {"upper", 1, 1, OfText, k::Upper, "ss"},
    {"wrap", 2, 2, OfTwoNumbers, k::Wrap},
    {"year", 1, 1, OfDate, k::Year},
};

}  // namespace

std::span<const Function> Functions() { return kFunctions; }

}  // namespace orrery::internal
