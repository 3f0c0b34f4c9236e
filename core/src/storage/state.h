#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "orrery/error.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/state_head.h"
#include "storage/archetype.h"
#include "storage/archetype_graph.h"
#include "storage/catalog.h"
#include "storage/event_queue.h"
#include "storage/memory/cow.h"
#include "storage/names.h"
#include "storage/query/derived_cache.h"
#include "storage/query/query_cache.h"
#include "storage/side/attachments.h"
#include "storage/side/side_storage.h"

namespace orrery::internal {

struct StoredSystem {
  SystemInfo info;
  std::uint64_t place = 0;  // Its number, from 1, among all systems ever added, C++ ones too.
  // The system runs before the C++ systems whose place is at least this. Ranks never decrease along
  // State::systems.
  std::uint64_t rank = 0;
  std::shared_ptr<const PreparedScript> script = {};
  // The event types that it reads, directly or through routines. Their events are kept until it
  // reads them.
  std::set<ComponentId> events_read = {};
  // For each type, the number of the first event since the system was created or enabled.
  std::map<ComponentId, std::uint64_t> event_starts = {};
};

// Each system that a world has ever had takes a place in State::last_runs.
inline constexpr std::uint64_t kMaxSystemsAdded = 1 << 30;

// A row of an archetype.
struct RowAddress {
  ArchetypeId archetype;
  std::uint32_t row;
};

// All that a world holds at one moment. A copy shares every page with the original, and costs a
// pointer for each archetype and for each 4,096 entities: views, forks and the undoing of bulk
// writes are all such copies. Only a Transaction changes one.
struct State : StateHead {
  // For a free chunk, `page` holds the next free chunk.
  struct Chunk {
    ArchetypeId archetype = 0;
    std::uint32_t page = 0;
    std::uint64_t owned_in = 0;  // The epoch in which its archetype and all its pages are writable.
  };

  State();

  const Archetype& operator[](ArchetypeId id) const { return *archetypes[id]; }

  RowAddress AddressOf(Location location) const {
    const Chunk& chunk = chunks[location.chunk()];
    return {chunk.archetype, chunk.page << kPageRowBits | location.row()};
  }

  // Whether a chunk is known to be writable, along with its archetype.
  bool Owns(std::uint32_t chunk) const { return chunks[chunk].owned_in == epoch.number(); }

  // Fails with kEntityNotFound.
  RowAddress Locate(Entity entity) const {
    const Location location = entities.Find(entity);
    if (!location) Throw(NotAlive(entity));
    return AddressOf(location);
  }

  // Null if the entity lacks the component. For a tag, a dummy address.
  const std::byte* ValueAt(RowAddress at, ComponentId component) const;

  // For a family, whether the entity has any isotope.
  bool Has(RowAddress at, const ComponentType& type) const;
  bool HasFinalizer(RowAddress at) const;
  // Calls `visit(type)` for each type with side storage, and each resource with refs, that may have
  // data about the entity.
  template <class F>
  void ForEachAttached(std::uint32_t index, F visit) const {
    attachments.ForEach(index, catalog->size(), [&](ComponentId id) {
      Spend(16);
      const ComponentType& type = (*catalog)[id];
      if (!type.dropped && type.has_side_storage() && !type.is_family()) visit(type);
    });
  }

  // In unspecified order.
  std::vector<ComponentId> ComponentsAt(RowAddress at) const;

  std::uint32_t IndexAt(RowAddress at) const { return (*this)[at.archetype].IndexAt(at.row); }
  // The entity in that slot must be alive.
  RowAddress AddressAt(std::uint32_t index) const { return AddressOf(entities.LocationAt(index)); }

  // The type must have side storage, and be neither a family nor a resource.
  const SideStorage& SideStorageOf(ComponentId id) const {
    return **side_storage[static_cast<std::size_t>(id)];
  }
  // Null for table storage.
  const SideTable* SideTableOf(ComponentId id) const {
    const auto at = static_cast<std::size_t>(id);
    return at < side_storage.size() && side_storage[at].has_value() &&
                   (*side_storage[at])->values.has_value()
               ? &*(*side_storage[at])->values
               : nullptr;
  }

  // Calls `visit(index)` for the entities whose value of `type` has `target` in that element, in
  // unspecified order.
  template <class F>
  void ForEachHolder(Entity target, const ComponentType& type, std::size_t slot, F visit,
                     std::size_t most = -1) const {
    // Within a commit, the list of a RESTRICT ref may still have holders that refer to the slot's
    // previous entity.
    const bool sure =
        entities.Find(target) &&
        type.FieldOf(type.references[slot]).reference->on_destroy != OnDestroy::kRestrict;
    SideStorageOf(type.id).references[slot].ForEachHolder(
        target.index(), [&](std::uint32_t holder) {
          Spend(64);
          if (!sure && RefAt(ValueAt(AddressAt(holder), type.id), type.references[slot]) != target)
            return true;
          visit(holder);
          return --most > 0;
        });
  }

  // The same indices as ForEachHolder visits, sorted.
  std::vector<std::uint32_t> HoldersOf(Entity target, const ComponentType& type, std::size_t slot,
                                       std::size_t most = -1) const;

  // The archetypes in which some row may match.
  ArchetypeList Match(const Predicate& predicate) const { return queries.Match(*this, predicate); }
  std::uint64_t Count(const Predicate& predicate) const;

  // `12v3`, or `12v3 (base)`.
  std::string Describe(Entity entity) const;
  absl::Status NotAlive(Entity entity) const;
  absl::Status Lacks(Entity entity, std::string_view component) const;

  // Marks the resource in the attachments of each entity that it refers to.
  void AttachTargets(const ComponentType& resource, const std::byte* value) {
    for (const ComponentType::RefSlot slot : resource.references) {
      if (const Entity target = RefAt(value, slot)) attachments.Add(target.index(), resource.id);
    }
  }

  // Sets how many rows an archetype has.
  void Resize(Archetype& archetype, std::uint32_t size) {
    if (size == 0 || archetype.size == 0) ++occupancy;
    archetype.size = size;
  }

  // Storage for a set of components, without rows.
  Archetype MakeArchetype(ArchetypeGraph::Set components) const;

  // Empty if all parts agree with each other, else what is wrong. It looks at every row.
  std::string FindInconsistency() const;

  Names names;
  Cow<Catalog> catalog;
  ArchetypeGraph graph;
  std::vector<Cow<Archetype>> archetypes;  // By ArchetypeId.
  std::vector<Chunk> chunks;               // By Location::chunk.
  std::uint32_t free_chunk = 0;
  std::uint64_t occupancy = 0;  // Goes up when an archetype gains a first row or loses its last.

  std::map<ComponentId, Page> resources;  // One value each.
  std::map<ComponentId, Cow<EventQueue>> event_queues;
  std::vector<std::optional<Cow<SideStorage>>> side_storage;  // By ComponentId; may end early.
  Attachments attachments;

  Cow<std::vector<StoredSystem>> systems;
  SlotArray<Stamp> last_runs;  // By system place. Kept only if there are tracked or event types.
  QueryCache queries;
  std::shared_ptr<DerivedCache> derived = std::make_shared<DerivedCache>();
};

}  // namespace orrery::internal
