#include <algorithm>
#include <utility>

#include "eval/evaluator.h"
#include "eval/kernels.h"

namespace orrery::internal::kernels {
namespace {

template <class F>
void PartOfDate(Call& call, F part) {
  const CalendarDate* in = call.In<CalendarDate>(0);
  std::transform(in, in + call.count(), call.Out<std::int64_t>(), std::mem_fn(part));
}

}  // namespace

void DaysOfDate(Call& call) { PartOfDate(call, &CalendarDate::days); }
void Year(Call& call) { PartOfDate(call, &CalendarDate::year); }
void Month(Call& call) { PartOfDate(call, &CalendarDate::month); }
void Day(Call& call) { PartOfDate(call, &CalendarDate::day); }
void DayOfYear(Call& call) { PartOfDate(call, &CalendarDate::day_of_year); }

void DateOfDays(Call& call) {
  CalendarDate* out = call.Out<CalendarDate>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const std::int64_t days = call.In<std::int64_t>(0)[i];
    if (!std::in_range<std::int32_t>(days))
      call.Reject(i, Reason::kArithmetic, "no date is ", days, " days from 1970");
    out[i] = CalendarDate::FromDays(static_cast<std::int32_t>(days));
  }
}

void MakeDate(Call& call) {
  CalendarDate* out = call.Out<CalendarDate>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const auto part = [&](std::size_t which) { return call.In<std::int64_t>(which)[i]; };
    const std::optional<CalendarDate> date = CalendarDate::Of(part(0), part(1), part(2));
    if (!date.has_value()) {
      call.Reject(i, Reason::kInvalidValue, "there is no day ", part(2), " of month ", part(1),
                  " in the year ", part(0));
    }
    out[i] = date.value_or(CalendarDate());
  }
}

}  // namespace orrery::internal::kernels
