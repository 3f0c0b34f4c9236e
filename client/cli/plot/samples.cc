#include "plot/samples.h"

#include <cmath>

#include "orrery/internal/failure.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

void Append(const Column& column, Variable& variable) {
  const std::size_t first = variable.values.size();
  internal::WithScalar(column.type.scalar, [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      const std::span<const T> values = column.Values<T>();
      variable.values.insert(variable.values.end(), values.begin(), values.end());
      for (std::size_t row = 0; row < column.nulls.size(); ++row) {
        if (column.IsNull(row)) variable.values[first + row] = NAN;
      }
    } else if constexpr (std::is_same_v<T, CalendarDate>) {
      for (std::size_t row = 0; row < column.rows; ++row) {
        const double days = column.Values<CalendarDate>()[row].days();
        variable.values.push_back(column.IsNull(row) ? NAN : days);
      }
    } else {
      for (std::size_t row = 0; row < column.rows; ++row) {
        const auto [place, fresh] =
            variable.category_numbers.try_emplace(ToCell(column[row]), variable.categories.size());
        if (fresh) variable.categories.push_back(place->first);
        variable.values.push_back(static_cast<double>(place->second));
      }
    }
  });
}

}  // namespace

void Samples::Add(const Table& part) {
  const bool first = variables_.empty();
  for (std::size_t i = 0; i < part.columns.size(); ++i) {
    const Column& column = part.columns[i];
    const bool dates = column.type.scalar == ScalarType::kDate;
    const bool whole = dates || internal::IsInteger(column.type.scalar);
    const bool text = !whole && !internal::IsFloat(column.type.scalar);
    if (column.type.length > 0)
      internal::Fail(Reason::kInvalidValue, column.name, " is an array; pick an element, as in ",
                     column.name, "[0]");
    if (first) variables_.push_back({column.name, text, whole, dates});
    if (!first && (part.columns.size() != variables_.size() || column.name != variables_[i].name ||
                   text != variables_[i].text))
      internal::Fail(Reason::kInvalidValue, "a plot takes the rows of one SELECT");
    Append(column, variables_[i]);
  }
}

}  // namespace orrery::cli
