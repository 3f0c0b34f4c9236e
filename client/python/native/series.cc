#include "series.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::python {
namespace {

std::string Heading(const Table& table) {
  std::string heading;
  for (const Column& column : table.columns)
    heading += internal::Cat(heading.empty() ? "" : ", ", column.name, " ", column.type.ToString());
  return heading;
}

}  // namespace

void AppendAlike(Table part, Table& all) {
  const auto alike = [](const Column& a, const Column& b) {
    return a.type == b.type && a.name == b.name;
  };
  if (!all.columns.empty() && !std::ranges::equal(part.columns, all.columns, alike)) {
    internal::Fail(Reason::kSchemaMismatch, "the columns to collect have changed from (",
                   Heading(all), ") to (", Heading(part), ")");
  }
  internal::AppendTable(std::move(part), all);
}

Series::Series(const std::string& collect, const std::string& until, Parameters parameters)
    : collects_(!collect.empty()),
      has_end_(!until.empty()),
      script_(collect + (collects_ && has_end_ ? "\n;" : "") + until),
      parameters_(std::move(parameters)) {}

// Ignores errors that may depend on values, such as a `dt` that is not set yet. The ticks will
// report them.
void Series::Judge(const absl::Status& status, const std::vector<StatementResult>& results) const {
  const Reason reason = ReasonOf(status);
  if (status.ok()) {
    Ends(results);
  } else if (reason == Reason::kSyntax || reason == Reason::kReadOnly ||
             reason == Reason::kUnknownComponent || reason == Reason::kUnknownField) {
    OrThrow(status);
  }
}

// Whether `until` is true. An empty result or a null counts as false.
bool Series::Ends(const std::vector<StatementResult>& results) const {
  if (results.size() != (collects_ ? 1U : 0U) + (has_end_ ? 1U : 0U))
    internal::Fail(Reason::kInvalidRequest, "collect and until each take one SELECT");
  if (!has_end_) return false;
  const Table& answer = results.back().rows;
  if (answer.columns.size() != 1 || answer.columns[0].type != FieldType{ScalarType::kBool} ||
      answer.size() > 1) {
    internal::Fail(Reason::kInvalidRequest,
                   "until takes a SELECT of one bool, such as 'SELECT count(*) = 0 WITH Wolf'");
  }
  return !answer.empty() && answer.columns[0][0] == true;
}

bool Series::Add(std::vector<StatementResult> results) {
  for (std::size_t i = 0; ticks_ == 0 && i < results.size(); ++i)
    warnings_.insert(warnings_.end(), results[i].warnings.begin(), results[i].warnings.end());
  ++ticks_;
  const bool ends = Ends(results);
  if (collects_) AppendAlike(std::move(results.front().rows), rows_);
  return !ends;
}

}  // namespace orrery::python
