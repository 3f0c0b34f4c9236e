#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

#include "orrery/entity.h"
#include "orrery/internal/component_key.h"
#include "orrery/schema.h"

namespace orrery {

// A committed change to one entity.
struct Event {
  enum class Kind : std::uint8_t {
    kSpawn,
    kDestroy,
    kAdd,
    kRemove,
    kExchange,  // Added and removed in one move.
    kSet,  // Overwritten by Set or UPDATE. Writes through references and pointers aren't reported.
  };

  Kind kind = Kind::kSpawn;
  Entity entity;
  std::vector<ComponentId> added = {};
  std::vector<ComponentId> removed = {};
  ComponentId set = ComponentId::kNone;

  friend bool operator==(const Event&, const Event&) = default;
};

namespace internal {

struct RecordedEvent;

struct EventSelection {
  bool Has(Event::Kind kind) const {
    return kinds.empty() || std::find(kinds.begin(), kinds.end(), kind) != kinds.end();
  }

  std::vector<ComponentKey> types;  // Empty for all.
  std::vector<Event::Kind> kinds;   // Likewise.
};

}  // namespace internal

// Selects the events that a listener receives. Make one with ListenTo.
class ListenerFilter {
 public:
  // Selects all events.
  ListenerFilter() = default;
  explicit ListenerFilter(internal::EventSelection selection) : selection_(std::move(selection)) {}

 private:
  friend class World;

  internal::EventSelection selection_;
};

// The events of these kinds that add, remove or set one of these types. An empty list of types or
// of kinds matches all. A spawn adds all of an entity's components, and a destroy removes them.
// kAdd and kRemove also match an exchange that adds or removes one of the types. A type stands for
// all its isotopes.
template <class... Ts>
ListenerFilter ListenTo(std::initializer_list<Event::Kind> kinds = {}) {
  return ListenerFilter({{internal::KeyOf<Ts>()...}, kinds});
}
ListenerFilter ListenTo(const std::vector<ComponentId>& ids,
                        std::initializer_list<Event::Kind> kinds = {});

// The values that an event removed, of the types that the listener's filter names. They are valid
// until the listener returns. Get fails with kComponentNotFound for any other type.
class RemovedValues {
 public:
  explicit RemovedValues(const internal::RecordedEvent& event) : event_(event) {}

  template <class T>
  absl::StatusOr<T> Get(std::optional<Discriminant> isotope = {}) const {
    std::optional<T> copy;
    const absl::Status status = Visit(internal::KeyOf<T>(isotope), [&](const void* value) {
      copy.emplace(*static_cast<const T*>(value));
    });
    if (!status.ok()) return status;
    return *std::move(copy);
  }
  absl::StatusOr<Record> Get(ComponentId id) const;

 private:
  absl::Status Visit(const internal::ComponentKey& key,
                     absl::FunctionRef<void(const void*)> visit) const;

  const internal::RecordedEvent& event_;
};

using Listener = std::function<void(const Event&)>;
using ValueListener = std::function<void(const Event&, const RemovedValues&)>;

enum class ListenerId : std::uint64_t {};

}  // namespace orrery
