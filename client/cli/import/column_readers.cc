#include "import/column_readers.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::cli {
namespace {

using internal::Cat;

bool IsNumber(FieldType type) {
  return internal::IsInteger(type.scalar) || internal::IsFloat(type.scalar);
}

}  // namespace

ColumnReaders::ColumnReaders(const Sheet& sheet, std::span<const Profile> profiles,
                             const Mapping& mapping, const ValueOptions& options,
                             const std::function<Entity(std::string_view)>& find_entity)
    : sheet_(sheet), profiles_(profiles) {
  ReadDateOptions(options.dates);
  const char decimal = options.decimal.has_value() ? *options.decimal : ChooseDecimal(mapping);
  const bool has_handles = mapping.id.has_value() && !profiles_[*mapping.id].not_handle;
  readers_.assign(profiles.size(), {.decimal = decimal,
                                    .from_csv = !sheet.is_json(),
                                    .missing = options.missing,
                                    .find_entity = find_entity});
  for (const Target& target : mapping.targets) {
    for (const auto& [column, field, element] : target.sources) {
      const Profile& profile = profiles_[column];
      ValueReader& reader = readers_[column];
      reader.type = !target.is_new            ? target.schema.fields[field].type
                    : dates_.contains(column) ? FieldType{ScalarType::kDate}
                    : has_handles && profile.any && !profile.not_handle && profile.longest == 0
                        ? FieldType{ScalarType::kEntity}
                        : Infer(profile, sheet_, decimal, false).type;
      if (element.has_value()) reader.type.length = 0;
      reader.quotes_its_text = profile.any && !profile.any_bare;
      reader.has_only_gaps = target.is_new && !profile.any;
      if (reader.type.scalar == ScalarType::kDate) reader.dates = ChooseDateFormat(column);
    }
  }
  for (const auto& [column, format] : dates_) {
    if (readers_[column].type.scalar == ScalarType::kDate) continue;
    RejectCell(
        sheet.header_line(), sheet.headers()[column],
        "--date names it, but it fills no field of type date; ALTER COMPONENT can CHANGE one");
  }
}

void ColumnReaders::ReadDateOptions(const std::vector<std::string>& options) {
  for (const std::string_view option : options) {
    const std::size_t equals = option.rfind('=');
    if (equals == std::string_view::npos || std::ranges::count(sheet_.headers(), option) > 0) {
      dates_[ColumnNamed(sheet_, option, "--date")] = {};
      continue;
    }
    const std::optional<DateFormat> format = DateFormat::Parse(option.substr(equals + 1));
    if (!format.has_value()) {
      internal::Fail(
          Reason::kInvalidValue, Shown(option.substr(equals + 1)),
          " is no format for --date; write one as dmy, mdy, DD/MM/YY, %d/%m/%Y or serial");
    }
    dates_[ColumnNamed(sheet_, option.substr(0, equals), "--date")] = *format;
  }
}

DateFormat ColumnReaders::ChooseDateFormat(std::size_t column) const {
  using Order = DateFormat::Order;
  const Profile& profile = profiles_[column];
  DateFormat format = dates_.contains(column) ? dates_.at(column) : DateFormat();
  if (format.order != Order::kUnknown || format.serials_from != 0) return format;
  const std::string& header = sheet_.headers()[column];
  const std::string flags =
      Cat("; give --date ", Shown(header + "=dmy"), " or --date ", Shown(header + "=mdy"));
  if (profile.day_first && profile.month_first) {
    RejectCell(profile.month_first.line, header,
               Cat(Shown(profile.month_first.text), " has its month first, but ",
                   profile.day_first.ToString(), "; write them all one way"));
  }
  if (profile.day_first || profile.month_first) {
    format.order = profile.day_first ? Order::kDayFirst : Order::kMonthFirst;
  } else if (profile.either_first && !profile.not_date) {
    RejectCell(
        profile.either_first.line, header,
        Cat(Shown(profile.either_first.text),
            " may have its day or its month first, and no other cell tells them apart", flags));
  }
  return format;
}

// One mark holds for the whole file, so an ambiguous column follows the other columns.
char ColumnReaders::ChooseDecimal(const Mapping& mapping) const {
  if (sheet_.is_json()) return '.';
  bool points = false;
  bool commas = false;
  std::optional<std::size_t> doubtful;
  for (const Target& target : mapping.targets) {
    for (const Target::Source& source : target.sources) {
      if (target.is_new ? dates_.contains(source.column)
                        : !IsNumber(target.schema.fields[source.field].type))
        continue;
      const Profile::Reading& point = profiles_[source.column].With('.');
      const Profile::Reading& comma = profiles_[source.column].With(',');
      points |= !point.other && comma.other;
      // In a comma-separated file, "1,2" may just as well be a list.
      commas |= point.other && !comma.other && comma.fraction &&
                (sheet_.delimiter() != ',' || !target.is_new);
      const bool usual =
          sheet_.delimiter() != ';' && point.marked.text.find(',') == std::string::npos;
      if (!point.other && !comma.other && point.marked && !usual)
        doubtful = doubtful.value_or(source.column);
    }
  }
  if (points || commas || !doubtful.has_value()) return commas && !points ? ',' : '.';
  const Witness& witness = profiles_[*doubtful].With('.').marked;
  RejectCell(witness.line, sheet_.headers()[*doubtful],
             Cat(Shown(witness.text),
                 " may be a fraction or have thousands, and no other cell tells; give --decimal "
                 ". or --decimal ,"));
}

void ColumnReaders::SettleTypes(Target& target, std::span<const std::uint64_t> gaps, Notes& notes) {
  for (const Target::Source& source : target.sources) {
    ValueReader& reader = readers_[source.column];
    const Profile& profile = profiles_[source.column];
    Field& field = target.schema.fields[source.field];
    if (reader.type.scalar != ScalarType::kEntity && reader.type.scalar != ScalarType::kDate) {
      Inference inference = Infer(profile, sheet_, reader.decimal, gaps[source.column] > 0);
      // If gaps turn the column into a string, words such as NA still mean a missing value.
      reader.was_not_text = inference.type != reader.type;
      reader.type = inference.type;
      if (reader.type.scalar == ScalarType::kString && profile.any && !profile.not_date &&
          !profile.some_numbers && profile.longest == 0)
        inference.why =
            Cat("with --date ", Shown(sheet_.headers()[source.column]), " it would be a date");
      if (!inference.why.empty())
        notes.push_back(
            Cat(target.name, ".", field.name, " is ", reader.type.ToString(), ": ", inference.why));
    }
    field.type = reader.type;
  }
}

}  // namespace orrery::cli
