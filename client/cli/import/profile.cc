#include "import/profile.h"

#include <algorithm>
#include <charconv>

#include "import/forms/dates.h"
#include "import/forms/json_rows.h"
#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

template <class T>
bool Parses(std::string_view text, T& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
}

void SeeNumeral(const Numeral& numeral, std::string_view text, std::uint64_t line,
                Profile::Reading& reading) {
  constexpr std::size_t kSurelyExact = 15;
  const std::string_view plain = numeral.plain;
  const bool negative = plain[0] == '-';
  reading.fraction |= !numeral.whole;
  reading.negative |= negative;
  if (numeral.marked) reading.marked.See(line, text);
  if (numeral.padded) reading.altered.See(line, text);
  if (!numeral.whole) {
    const bool may_overflow = plain.size() > 300 || std::any_of(plain.begin(), plain.end(),
                                                                [](char c) { return c > '9'; });
    if (double number = 0; may_overflow && !Parses(plain, number)) reading.altered.See(line, text);
  } else if (plain.size() > kSurelyExact) {
    std::uint64_t size = 0;
    if (!Parses(plain.substr(negative ? 1 : 0), size) ||
        (negative && size > std::uint64_t{1} << 63))
      reading.altered.See(line, text);
    if (size > std::uint64_t{1} << 53) reading.large.See(line, text);
    reading.beyond_i64 |= !negative && size >> 63 != 0;
  }
}

void SeeDate(std::string_view text, std::uint64_t line, Profile& profile) {
  const DateReading reading = ReadDate(text, {});
  profile.not_date = !reading.date.has_value();
  if (reading.shows == DateFormat::Order::kDayFirst) profile.day_first.See(line, text);
  if (reading.shows == DateFormat::Order::kMonthFirst) profile.month_first.See(line, text);
  if (reading.ambiguous) profile.either_first.See(line, text);
}

void See(Cell cell, std::uint64_t line, Profile& profile, std::string& scratch) {
  profile.any = true;
  if (!profile.not_date) SeeDate(cell.text, line, profile);
  profile.any_bare |= cell.mark == Mark::kBare;
  profile.not_bool = profile.not_bool || !ReadBool(cell.text, false).has_value();
  profile.not_handle = profile.not_handle || !Entity::Parse(cell.text).has_value();
  profile.some_numbers = profile.some_numbers || IsNumeral(cell.text);
  std::optional<Numeral> numeral;
  for (std::size_t i = 0; i < profile.readings.size(); ++i) {
    Profile::Reading& reading = profile.readings[i];
    if (reading.other) continue;
    if (!numeral.has_value() || numeral->marked) numeral = ReadNumeral(cell.text, ".,"[i], scratch);
    numeral.has_value() ? SeeNumeral(*numeral, cell.text, line, reading)
                        : reading.other.See(line, cell.text);
  }
}

bool IsOfWords(const Profile& profile) {
  return profile.not_bool && profile.not_handle && profile.not_date && profile.not_list &&
         profile.readings[0].other && profile.readings[1].other;
}

Profile ProfileCells(const Cells& cells, const Block& block,
                     const std::vector<std::string>& missing) {
  Profile profile;
  std::string scratch;
  unsigned seen = 0;           // A bit for each shape and sign.
  std::uint64_t doubtful = 0;  // Cells that are missing under one decimal mark only.
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell cell = cells[i];
    if (!missing.empty()) {
      if (IsAmong(cell.text, missing)) continue;
      doubtful += IsAmong(cell.text, missing, '.') || IsAmong(cell.text, missing, ',') ? 1 : 0;
    }
    // Skip a number whose shape and sign were seen before. For a number with a point, that is safe
    // only once the point is known not to separate thousands.
    if (cell.shape == Shape::kWhole || (cell.shape == Shape::kPointed && profile.With(',').other)) {
      const unsigned sort = (cell.shape == Shape::kWhole ? 1U : 4U)
                            << (cell.text[0] == '-' ? 1 : 0);
      if ((std::exchange(seen, seen | sort) & sort) != 0) {
        ++profile.given;
        continue;
      }
    }
    if (SaysMissing(cell.text)) continue;
    ++profile.given;
    // Skip a word in a column of words, unless it may be `inf` or `nan`.
    if (IsOfWords(profile) && cell.mark != Mark::kList && cell.text[0] > '9' &&
        (cell.text[0] | ' ') != 'i' && (cell.text[0] | ' ') != 'n') {
      profile.any_bare |= cell.mark == Mark::kBare;
      continue;
    }
    const std::uint64_t line = block.lines[cells.row(i)];
    const auto list = cell.mark == Mark::kList ? ReadList(cell.text) : std::nullopt;
    if (!list.has_value()) {
      profile.not_list = true;
      See(cell, line, profile, scratch);
      continue;
    }
    profile.shortest = std::min<std::size_t>(profile.shortest, list->size());
    profile.longest = std::max<std::size_t>({profile.longest, list->size(), 1});
    for (const Element& element : *list) See({element.text, element.mark}, line, profile, scratch);
  }
  profile.given -= doubtful;
  return profile;
}

void Merge(const Profile& later, Profile& all) {
  using Reading = Profile::Reading;
  for (std::size_t i = 0; i < all.readings.size(); ++i) {
    for (const auto witness :
         {&Reading::other, &Reading::marked, &Reading::altered, &Reading::large}) {
      if (!(all.readings[i].*witness)) all.readings[i].*witness = later.readings[i].*witness;
    }
    for (const auto flag : {&Reading::fraction, &Reading::negative, &Reading::beyond_i64})
      all.readings[i].*flag |= later.readings[i].*flag;
  }
  for (const auto witness : {&Profile::day_first, &Profile::month_first, &Profile::either_first}) {
    if (!(all.*witness)) all.*witness = later.*witness;
  }
  all.given += later.given;
  for (const auto flag :
       {&Profile::not_date, &Profile::any, &Profile::any_bare, &Profile::some_numbers,
        &Profile::not_bool, &Profile::not_handle, &Profile::not_list})
    all.*flag |= later.*flag;
  all.shortest = std::min(all.shortest, later.shortest);
  all.longest = std::max(all.longest, later.longest);
}

Inference InferScalar(const Profile& profile, const Sheet& sheet, char decimal, bool gaps) {
  const auto text = [](std::string why) {
    return Inference{{ScalarType::kString}, std::move(why)};
  };
  const Profile::Reading& numbers = profile.With(decimal);
  if (!profile.any || (sheet.is_json() && !profile.any_bare)) return text("");
  if (!profile.not_bool)
    return gaps ? text("some cells are empty") : Inference{{ScalarType::kBool}};
  if (numbers.other) {
    const bool by_other_mark = !sheet.is_json() && !profile.With(decimal == '.' ? ',' : '.').other;
    if (by_other_mark)
      return text(numbers.other.ToString() + "; if that is a number, give --decimal");
    return text(profile.some_numbers ? numbers.other.ToString() : "");
  }
  if (numbers.altered) return text(numbers.altered.ToString());
  const bool whole = !numbers.fraction && !gaps && !(numbers.beyond_i64 && numbers.negative);
  if (whole) return {{numbers.beyond_i64 ? ScalarType::kU64 : ScalarType::kI64}};
  if (numbers.large)
    return text(numbers.large.ToString() +
                ", which an f64 would round, and not all cells fit an integer");
  return {{ScalarType::kF64}, numbers.fraction ? "" : "some cells are empty"};
}

// The parts of a profile that affect decisions. A witness is the first of its sort, so later cells
// don't change it.
auto TraitsOf(const Profile& p) {
  const auto of_reading = [](const Profile::Reading& r) {
    return r.other ? std::array<bool, 7>{true} : std::array{false,
                                                            !!r.marked,
                                                            !!r.altered,
                                                            !!r.large,
                                                            r.fraction,
                                                            r.beyond_i64,
                                                            r.beyond_i64 && r.negative};
  };
  return std::tuple(of_reading(p.readings[0]), of_reading(p.readings[1]), !!p.day_first,
                    !!p.month_first, !!p.either_first, p.not_date, p.any, p.any_bare,
                    p.some_numbers, p.not_bool, p.not_handle, p.not_list, p.shortest, p.longest);
}

// Empty unless the block's last row begins as a row of totals does.
std::string NoteOfTotals(const Block& block) {
  const Cells& first = block[0];
  if (first.size() == 0 || first.row(first.size() - 1) + 1U != block.lines.size()) return "";
  const std::string_view text = first[first.size() - 1].text;
  for (const char* word : {"total", "totals", "grand total", "sum"}) {
    if (!internal::EqualsIgnoringCase(text, word)) continue;
    return internal::Cat("line ", block.lines.back(), " begins with ", Shown(text),
                         ", and was read as data; --skip ", block.lines.back(), " leaves it out");
  }
  return "";
}

}  // namespace

std::string Witness::ToString() const { return internal::Cat("line ", line, " has ", Shown(text)); }

void Survey::Add(std::span<const Block> blocks) {
  std::vector<std::vector<std::pair<std::size_t, Profile>>> by_block(blocks.size());
  InParallel(blocks.size(), [&](std::size_t i) {
    const Block& block = blocks[i];
    for (std::size_t column = 0; column < block.columns.size(); ++column) {
      if (block[column].size() > 0)
        by_block[i].emplace_back(column, ProfileCells(block[column], block, missing_));
    }
  });
  profiles_.resize(sheet_.headers().size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (const auto& [column, profile] : by_block[i]) Merge(profile, profiles_[column]);
    rows_ += blocks[i].lines.size();
  }
  if (!blocks.empty() && !sheet_.is_json()) totals_ = NoteOfTotals(blocks.back());
}

bool Survey::AgreesWith(const Survey& longer) const {
  return std::ranges::equal(profiles_, longer.profiles_, [&](const Profile& a, const Profile& b) {
    return TraitsOf(a) == TraitsOf(b) && (a.given == rows_) == (b.given == longer.rows_);
  });
}

Inference Infer(const Profile& profile, const Sheet& sheet, char decimal, bool gaps) {
  constexpr std::uint32_t kMostElements = 1024;
  Inference inference = InferScalar(profile, sheet, decimal, gaps);
  if (profile.longest == 0) return inference;
  if (profile.not_list || profile.shortest != profile.longest || profile.longest > kMostElements ||
      inference.type.scalar == ScalarType::kString) {
    return {
        {ScalarType::kString},
        "its arrays are not all numbers or bools, or not all as long, so they are kept as JSON"};
  }
  inference.type.length = profile.longest;
  return inference;
}

}  // namespace orrery::cli
