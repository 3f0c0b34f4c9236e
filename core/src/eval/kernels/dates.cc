#include <algorithm>
#include <utility>

#include "eval/evaluator.h"
#include "eval/kernels.h"

namespace orrery::internal::kernels {
namespace {

template <class F>
void PartOfDate(Call& call, F part) {
  const Date* in = call.In<Date>(0);
  std::transform(in, in + call.count(), call.Out<std::int64_t>(), std::mem_fn(part));
}

}  // namespace

void DaysOfDate(Call& call) { PartOfDate(call, &Date::days); }
void Year(Call& call) { PartOfDate(call, &Date::year); }
void Month(Call& call) { PartOfDate(call, &Date::month); }
void Day(Call& call) { PartOfDate(call, &Date::day); }
void DayOfYear(Call& call) { PartOfDate(call, &Date::day_of_year); }

void DateOfDays(Call& call) {
  Date* out = call.Out<Date>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const std::int64_t days = call.In<std::int64_t>(0)[i];
    if (!std::in_range<std::int32_t>(days))
      call.Reject(i, Reason::kArithmetic, "no date is ", days, " days from 1970");
    out[i] = Date::FromDays(static_cast<std::int32_t>(days));
  }
}

void MakeDate(Call& call) {
  Date* out = call.Out<Date>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const auto part = [&](std::size_t which) { return call.In<std::int64_t>(which)[i]; };
    const std::optional<Date> date = Date::Of(part(0), part(1), part(2));
    if (!date.has_value()) {
      call.Reject(i, Reason::kInvalidValue, "there is no day ", part(2), " of month ", part(1),
                  " in the year ", part(0));
    }
    out[i] = date.value_or(Date());
  }
}

}  // namespace orrery::internal::kernels
