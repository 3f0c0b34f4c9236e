#include "orrery/schema.h"

#include <array>
#include <charconv>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery {
namespace {

// In the order of ScalarType.
constexpr auto kScalarNames =
    std::to_array<std::string_view>({"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
                                     "f32", "f64", "string", "bytes", "entity", "date"});

}  // namespace

std::optional<FieldType> FieldType::Parse(std::string_view text) {
  FieldType type;
  if (const std::size_t bracket = text.find('['); bracket != std::string_view::npos) {
    if (!text.ends_with(']')) return std::nullopt;
    const char* const end = &text.back();
    const auto parsed = std::from_chars(text.data() + bracket + 1, end, type.length);
    if (parsed.ec != std::errc() || parsed.ptr != end || type.length == 0) return std::nullopt;
    text = text.substr(0, bracket);
  }
  for (std::size_t i = 0; i < kScalarNames.size(); ++i) {
    if (internal::EqualsIgnoringCase(text, kScalarNames[i])) {
      type.scalar = static_cast<ScalarType>(i);
      return type;
    }
  }
  return std::nullopt;
}

std::string FieldType::ToString() const {
  const std::string_view name = kScalarNames.at(static_cast<std::size_t>(scalar));
  return length == 0 ? std::string(name) : internal::Cat(name, "[", length, "]");
}

}  // namespace orrery
