#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"

#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "orrery/internal/text.h"
#include "parallel/simd.h"

namespace orrery::internal::kernels {
namespace {

using Text = std::string_view;

// Whether T converts only to and from text.
template <class T>
constexpr bool kIsOpaque = std::is_same_v<T, Entity> || std::is_same_v<T, CalendarDate>;

template <class To>
std::optional<Computed<To>> Parse(Text text) {
  const auto stripped = absl::StripAsciiWhitespace(ForAbseil(text));
  text = {stripped.data(), stripped.size()};
  if constexpr (kIsOpaque<To>) {
    return To::Parse(text);
  } else if constexpr (std::is_same_v<To, bool>) {
    // As in PostgreSQL, accept any unambiguous prefix of these words.
    const auto begins = [&](Text word) {
      return !text.empty() && EqualsIgnoringCase(text, word.substr(0, text.size()));
    };
    const bool yes = std::ranges::any_of(std::array{"true", "yes", "on", "1"}, begins);
    const bool no = std::ranges::any_of(std::array{"false", "no", "off", "0"}, begins);
    if (yes != no) return yes;
  } else {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    To number = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
    if (parsed.ec == std::errc() && parsed.ptr == text.data() + text.size()) return number;
  }
  return std::nullopt;
}

template <class From>
std::string Spell(From value) {
  if constexpr (std::is_same_v<From, Flag>) {
    return value != 0 ? "true" : "false";
  } else if constexpr (std::is_floating_point_v<From>) {
    return FormatFloat(value);
  } else if constexpr (kIsOpaque<From>) {
    return value.ToString();
  } else {
    return Cat(value);
  }
}

// Returns nullopt if the value doesn't fit.
template <class To, class From>
std::optional<Computed<To>> Convert(Call& call, From value, bool rounds) {
  constexpr bool kFromText = std::is_same_v<From, Text>;
  if constexpr (!std::is_trivially_copyable_v<To>) {
    if constexpr (kFromText) {
      Spend(value.size());
      if (std::is_same_v<To, Bytes> || IsUtf8(value)) return value;
    } else {
      return call.evaluator().Keep(Spell(value));
    }
  } else if constexpr (kFromText) {
    Spend(value.size());
    return Parse<To>(value);
  } else if constexpr (kIsOpaque<To> || kIsOpaque<From>) {
    if constexpr (std::is_same_v<To, From>) return value;
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From>) {
    const From whole = std::round(value);
    const From limit = std::ldexp(From{1}, std::numeric_limits<To>::digits);
    const bool fits = whole >= static_cast<From>(std::numeric_limits<To>::min()) && whole < limit;
    if (fits && (rounds || whole == value)) return static_cast<To>(whole);
  } else if (std::in_range<To>(value)) {
    return static_cast<To>(value);
  }
  return std::nullopt;
}

void RejectValue(const Call& call, std::size_t row) {
  const Node& node = call.node();
  const std::string type = FieldType{node.scalar}.ToString();
  call.Reject(row, Reason::kInvalidValue, Excerpt(call.ValueAt(0, row).ToString()),
              IsText(call.lane(0)) ? " is not a valid " : " doesn't fit ",
              node.label.empty() ? type : Cat(node.label, ", which is ", type),
              node.lane == Lane::kDate ? "; one is written as in '2024-03-05'" : "");
}

void ConvertRows(Call& call, bool rounds) {
  const Node& node = call.node();
  WithLane(call.lane(0), [&]<class From>() {
    WithScalar(node.scalar, [&]<class To>() {
      const From* in = call.In<From>(0);
      auto* out = call.Out<Computed<To>>();
      if constexpr (std::is_floating_point_v<To> && std::is_arithmetic_v<From>) {
        MapRows(
            call.count(), out, [](From value) { return static_cast<To>(value); }, in);
      } else {
        for (std::size_t i = 0; i < call.count(); ++i) {
          const auto value = call.Counts(i) ? Convert<To>(call, in[i], rounds) : Computed<To>();
          if (!value.has_value()) RejectValue(call, i);
          out[i] = value.value_or(Computed<To>());
        }
      }
    });
  });
}

}  // namespace

bool CanConvert(Lane from, Lane to) {
  const auto countable = [](Lane lane) { return IsInteger(lane) || lane == Lane::kBool; };
  return from == to || from == Lane::kNull || from == Lane::kString || to == Lane::kString ||
         (IsNumber(from) && IsNumber(to)) || (countable(from) && countable(to)) ||
         (from == Lane::kBool && IsFloat(to));
}

void Cast(Call& call) { ConvertRows(call, true); }
void Store(Call& call) { ConvertRows(call, false); }

void SpellsEntity(Call& call) {
  Flag* out = call.Out<Flag>();
  for (std::size_t i = 0; i < call.count(); ++i)
    out[i] = static_cast<bool>(Entity::Parse(call.In<Text>(0)[i]).value_or(Entity()));
}

}  // namespace orrery::internal::kernels
