// The loops behind operators and functions. The binder gives each the argument types that its
// comment names; "numbers" are of the node's lane, except that the integer lanes may mix.

#pragma once

#include "eval/node.h"

namespace orrery::internal::kernels {

// arithmetic.cc: numbers.
void Add(Call& call);
void Subtract(Call& call);
void Multiply(Call& call);
void Divide(Call& call);
void Remainder(Call& call);
void Wrap(Call& call);
// Floats: a difference on a ring, and the ring's length. Gives the shorter distance around.
void ShorterWay(Call& call);
// The same, but the result is signed.
void ShorterGap(Call& call);
// Two floats: their quotient, or 0 if the divisor is 0.
void Share(Call& call);
void Negate(Call& call);
void Abs(Call& call);
void Sign(Call& call);
// A number, and an integer.
void RoundToDigits(Call& call);
void TruncToDigits(Call& call);
// An i64 that must lie in [0, node.number).
void CheckIndex(Call& call);
// An f64 that must be finite and not negative.
void CheckWeight(Call& call);
// An f64 that must be from 0 to 1.
void CheckShare(Call& call);
// Integers, as 64 bits.
void BitAnd(Call& call);
void BitOr(Call& call);
void ShiftLeft(Call& call);
void ShiftRight(Call& call);
// Random bits, and two i64s: the least and the greatest result.
void RandomInteger(Call& call);

// comparisons.cc: two values of one lane, or two integers.
void Equal(Call& call);
void NotEqual(Call& call);
void Less(Call& call);
void LessOrEqual(Call& call);
void Not(Call& call);
// Values of the node's lane. NaN is the greatest.
void Least(Call& call);
void Greatest(Call& call);

// conversions.cc: converts any value that CanConvert allows to node.scalar. Cast rounds a fraction.
// Store rejects it, with an error that names node.label.
bool CanConvert(Lane from, Lane to);
void Cast(Call& call);
void Store(Call& call);

// Whether a string is exactly the spelling of a handle.
void SpellsEntity(Call& call);

// maths.cc: floats of the node's lane.
void Floor(Call& call);
void Ceil(Call& call);
void Trunc(Call& call);
void Round(Call& call);
void Sqrt(Call& call);
void Square(Call& call);
void IsNan(Call& call);
void Cbrt(Call& call);
void Exp(Call& call);
void Ln(Call& call);
void Log2(Call& call);
void Log10(Call& call);
void Pow(Call& call);
void Sin(Call& call);
void Cos(Call& call);
void Tan(Call& call);
void Asin(Call& call);
void Acos(Call& call);
void Atan(Call& call);
void Atan2(Call& call);
void Sinh(Call& call);
void Cosh(Call& call);
void Tanh(Call& call);

// Two or three f64s, to a u64.
void Morton(Call& call);

// draws.cc: random bits, then the arguments listed in bind/functions.cc.
void Poisson(Call& call);
void Binomial(Call& call);
void NegativeBinomial(Call& call);
void Exponential(Call& call);
void Gamma(Call& call);
void Beta(Call& call);
void Lognormal(Call& call);

// dates.cc: from a date to an i64.
void DaysOfDate(Call& call);
void Year(Call& call);
void Month(Call& call);
void Day(Call& call);
void DayOfYear(Call& call);
// The inverse of DaysOfDate; and a date from a year, a month and a day.
void DateOfDays(Call& call);
void MakeDate(Call& call);

// strings.cc: the arguments listed in bind/functions.cc.
void Concat(Call& call);
void Like(Call& call);
// A pattern and its ESCAPE, to the same pattern with backslashes.
void Unescape(Call& call);
void Length(Call& call);
void Lower(Call& call);
void Upper(Call& call);
void Substr(Call& call);
void Left(Call& call);
void Right(Call& call);
void Trim(Call& call);
void LeftTrim(Call& call);
void RightTrim(Call& call);
void Replace(Call& call);
void RepeatText(Call& call);
void Strpos(Call& call);
void StartsWith(Call& call);
void EndsWith(Call& call);

}  // namespace orrery::internal::kernels
