// The implementation of Lookups: fields named by member pointers, and the statements that read
// them.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/component.h"
#include "orrery/filter.h"
#include "orrery/table.h"

namespace orrery::internal {

struct MemberField {
  const Layout& type;
  std::size_t offset;
  std::size_t size;
  Filter (*with)();  // With<T> of its component.
};

template <class Pointer>
struct MemberPointerTraits {
  static_assert(std::is_member_object_pointer_v<Pointer>,
                "name a field by its member: &Account::user");
};
template <class T, class M>
struct MemberPointerTraits<M T::*> {
  static_assert(Described<T>, "this type needs ORRERY_COMPONENT(Type, fields...)");
  using Component = T;
  using Type = M;
};

template <auto kMember>
using TypeOfMember = typename MemberPointerTraits<decltype(kMember)>::Type;

template <auto kMember>
const MemberField& FieldOfMember() {
  using T = typename MemberPointerTraits<decltype(kMember)>::Component;
  static const MemberField kField = [] {
    const auto value = std::make_unique<T>();
    const auto* member = reinterpret_cast<const std::byte*>(std::addressof((*value).*kMember));
    return MemberField{
        LayoutOf<T>(),
        static_cast<std::size_t>(member - reinterpret_cast<const std::byte*>(value.get())),
        sizeof(TypeOfMember<kMember>), [] { return Filter(With<T>()); }};
  }();
  return kField;
}

template <class T>
inline constexpr bool kIsIntegerKey = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class T>
std::uint64_t BitsOfKey(T integer) {
  return static_cast<std::make_unsigned_t<T>>(integer);
}

using MemberFields = std::span<const MemberField* const>;

// The Query and Count methods of a Reader or a RemoteWorld.
struct WorldCalls {
  std::function<absl::Status(std::string_view, const Parameters&, const RowSink&)> query;
  std::function<absl::Status(const Filter&)> count;
};

// `values` has one pointer for each field, to a value of the member's type.
absl::StatusOr<std::vector<Entity>> SelectByKey(MemberFields fields, const void* const* values,
                                                const WorldCalls& world);
absl::StatusOr<Entity> SelectOneByKey(MemberFields fields, const void* const* values,
                                      const WorldCalls& world);

absl::StatusOr<std::vector<Entity>> SelectDescendants(Entity entity, MemberFields refs,
                                                      const WorldCalls& world);
absl::StatusOr<std::vector<Entity>> SelectAncestors(Entity entity, MemberFields refs,
                                                    const WorldCalls& world);
absl::StatusOr<std::uint32_t> SelectDepth(Entity entity, MemberFields refs,
                                          const WorldCalls& world);
absl::StatusOr<std::vector<Entity>> SelectReachable(Entity entity, MemberFields ends,
                                                    std::optional<std::uint64_t> hops,
                                                    const WorldCalls& world);

}  // namespace orrery::internal
