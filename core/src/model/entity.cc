#include "orrery/entity.h"

#include <charconv>
#include <ostream>

#include "orrery/internal/failure.h"
#include "orrery/internal/kind_checks.h"

namespace orrery {

std::optional<Entity> Entity::Parse(std::string_view text) {
  const char* const end = text.data() + text.size();
  std::uint32_t index = 0;
  std::uint32_t generation = 0;
  const auto first = std::from_chars(text.data(), end, index);
  if (first.ec != std::errc() || first.ptr == end || *first.ptr != 'v') return std::nullopt;
  const auto second = std::from_chars(first.ptr + 1, end, generation);
  if (second.ec != std::errc() || second.ptr != end) return std::nullopt;
  return Entity(index, generation);
}

std::string Entity::ToString() const { return internal::Cat(index_, "v", generation_); }

std::ostream& operator<<(std::ostream& out, Entity entity) { return out << entity.ToString(); }

absl::Status internal::KindStatus(const absl::Status& tag, Entity entity, const Layout& kind) {
  if (ReasonOf(tag) != Reason::kComponentNotFound) return tag;
  return MakeError(Reason::kKindMismatch,
                   Cat("entity ", entity.ToString(), " is not of kind ", kind.schema.name));
}

}  // namespace orrery
