#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "snapshot/sections.h"
#include "syntax/format_needed.h"

namespace orrery::internal {
namespace {

class Saver {
 public:
  Saver(const State& state, Encoder& out, BlockWriter& blocks)
      : state_(state), catalog_(*state.catalog), out_(out), blocks_(blocks) {
    total_ += state.entities.alive();
    for (const ComponentType* type : catalog_.with_side_storage())
      total_ += type->side() ? state.SideTableOf(type->id)->size() : 0;
  }

  void Run(std::uint32_t version) {
    const Progress& progress = state_.progress;
    for (const std::uint64_t number : {progress.revision, progress.seed, progress.statements,
                                       progress.tick, progress.systems_added}) {
      out_.Number(number);
    }
    out_.Maybe(progress.dt);
    Types();
    if (version > 1) MemberOrders();
    Slots();
    Archetypes();
    for (std::size_t id = 1; id < catalog_.size(); ++id) {
      const ComponentType& type = catalog_[static_cast<ComponentId>(id)];
      if (type.dropped || type.is_family()) continue;
      if (type.resource) Values(type, state_.resources.at(type.id).data(), 1);
      if (type.event) Events(type);
      if (type.side()) Side(type);
      if (type.options().tracked) Marks(state_.SideStorageOf(type.id).marks);
    }
    EntityNames();
    Systems(version);
    if (version == 1) return;
    RoutinesOf(catalog_.functions());
    RoutinesOf(catalog_.procedures());
    RoutinesOf(catalog_.queries());
    out_.Number(progress.random_per_system);
    out_.Number(progress.latest_now);
  }

 private:
  void Spill() {
    blocks_.Write(out_.bytes, static_cast<double>(done_) / static_cast<double>(total_));
  }

  // Writes the types in id order, including dropped types, since clients and logs hold ids.
  void Types() {
    const std::size_t first = static_cast<std::size_t>(kTerminating) + 1;
    out_.Number(catalog_.size() - first);
    for (std::size_t id = first; id < catalog_.size(); ++id, Spill()) {
      const ComponentType& type = catalog_[static_cast<ComponentId>(id)];
      const auto tag = [&](TypeTag which) { out_.Number(static_cast<std::uint8_t>(which)); };
      if (type.dropped) {
        tag(TypeTag::kDropped);
        out_.Text(type.name());
      } else if (type.family != ComponentId::kNone) {
        tag(TypeTag::kIsotope);
        out_.Number(static_cast<std::uint32_t>(type.family));
        out_.Number(type.discriminant);
      } else {
        tag(type.resource ? TypeTag::kResource
            : type.event  ? TypeTag::kEvent
                          : TypeTag::kComponent);
        out_.Number(type.version);
        out_.Put(type.schema());
      }
    }
  }

  // Saves the order in which initializers run, since it was computed from values that may have
  // changed since.
  void MemberOrders() {
    for (const ComponentType* kind : catalog_.kinds()) {
      for (const ComponentType::Member& member : kind->members)
        out_.Number(static_cast<std::uint32_t>(member.id));
      Spill();
    }
  }

  void Slots() {
    const EntityIndex& entities = state_.entities;
    out_.Number(entities.first_generation());
    out_.Number(entities.slots());
    for (std::uint32_t index = 0; index < entities.slots(); ++index) {
      out_.Number(entities.At(index).generation() - entities.first_generation());
      if (index % kPageRows == 0) Spill();
    }
    out_.Number(entities.recycled());
    for (std::uint32_t i = 0; i < entities.recycled(); ++i) {
      out_.Number(entities.FreeAt(i));
      if (i % kPageRows == 0) Spill();
    }
  }

  static std::size_t RowsInGroup(const ComponentType& type) {
    constexpr std::size_t kWithText = 64;
    const std::size_t rows =
        std::clamp<std::size_t>(kGroupBytes / std::max(1U, type.layout->size), 1, kPageRows);
    return type.layout->lifecycle != nullptr ? std::min(rows, kWithText) : rows;
  }

  // Writes the indices as differences, which mostly repeat and so compress well.
  void Indices(std::span<const std::uint32_t> indices) {
    out_.Number(indices.size());
    std::uint32_t previous = 0;
    for (const std::uint32_t index : indices) out_.Fixed(index - std::exchange(previous, index));
    done_ += indices.size();
  }

  void Values(const ComponentType& type, const std::byte* first, std::size_t count) {
    const Layout& layout = *type.layout;
    // Values written through a reference or a span are unchecked. Check them now, so that the
    // snapshot can be loaded.
    if (layout.lifecycle != nullptr) CheckTextFields(layout, first, count);
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      Column column{.name = "", .type = layout.schema.fields[i].type};
      GatherField(first + layout.offsets[i], layout.size, count, column);
      if (column.type.scalar == ScalarType::kBool &&
          std::ranges::any_of(column.data, [](unsigned char byte) { return byte > 1; })) {
        Fail(Reason::kInvalidValue, type.name(), ".", layout.schema.fields[i].name,
             " has a bool that is neither 0 nor 1");
      }
      out_.Cells(column);
      Spill();
    }
  }

  void Archetypes() {
    const ArchetypeList occupied = state_.Match({});
    out_.Number(occupied->size());
    for (const ArchetypeId id : *occupied) {
      const Archetype& archetype = state_[id];
      std::size_t group = kPageRows;
      out_.Number(state_.graph.Components(id).size());
      for (const ComponentId component : state_.graph.Components(id)) {
        out_.Number(static_cast<std::uint32_t>(component));
        group = std::min(group, RowsInGroup(catalog_[component]));
      }
      for (std::uint32_t row = 0, count = 0; row < archetype.size; row += count, Spill()) {
        count = std::min<std::uint32_t>(group, archetype.RowsIn(row / kPageRows) - row % kPageRows);
        Indices({archetype.IndicesIn(row / kPageRows) + row % kPageRows, count});
        for (const PagedColumn& column : std::span(archetype.columns).subspan(1)) {
          Values(catalog_[column.component], column.Cell(row), count);
        }
      }
      Indices({});
    }
  }

  void Side(const ComponentType& type) {
    const SideTable& table = *state_.SideTableOf(type.id);
    std::vector<std::uint32_t> group;
    const auto write = [&] {
      Page values = Page::ForRows(type.layout, group.size());
      for (std::size_t i = 0; i < group.size(); ++i)
        values.CopyIn(*type.layout, i, table.Find(group[i]), 1);
      Indices(group);
      Values(type, values.data(), group.size());
      Spill();
      group.clear();
    };
    const std::size_t most = RowsInGroup(type);
    table.ForEach([&](std::uint32_t index) {
      group.push_back(index);
      if (group.size() == most) write();
    });
    if (!group.empty()) write();
    Indices({});
  }

  void Events(const ComponentType& type) {
    const EventQueue& queue = *state_.event_queues.at(type.id);
    const EventQueue::Range kept = queue.kept();
    for (const std::uint64_t number : {queue.keep, kept.begin, queue.floor, queue.horizon()})
      out_.Number(number);
    Stamp previous = 0;
    for (std::uint64_t first = kept.begin, count = 0; first < kept.end; first += count) {
      count = std::min<std::uint64_t>(RowsInGroup(type), kept.end - first);
      out_.Number(count);
      Page values = Page::ForRows(type.layout, count);
      for (std::size_t i = 0; i < count; ++i) {
        const Stamp stamp = queue.StampOfEvent(first + i);
        out_.Number(stamp - std::exchange(previous, stamp));
        values.CopyIn(*type.layout, i, queue.ValueOf(first + i), 1);
      }
      Values(type, values.data(), count);
      Spill();
    }
    out_.Number(0);
  }

  void Marks(const ChangeMarks& marks) {
    out_.Number(marks.horizon());
    const std::vector<ChangeMarks::Departure> departures = marks.DeparturesAfter(0);
    out_.Number(departures.size());
    for (const ChangeMarks::Departure& departure : departures) {
      out_.Fixed(departure.entity);
      out_.Number(departure.lost);
      out_.Number(departure.destroyed);
      Spill();
    }
    std::vector<std::uint32_t> marked;
    marks.Collect(0, kMaxEntities, marked);
    out_.Number(marked.size());
    std::uint32_t previous = 0;
    for (const std::uint32_t index : marked) {
      out_.Number(index - std::exchange(previous, index));
      out_.Number(marks.toggled(index));
      out_.Number(marks.changed(index));
      Spill();
    }
  }

  void EntityNames() {
    out_.Number(state_.names.size());
    for (std::uint32_t index = 0; index < state_.entities.slots() && !state_.names.empty();
         ++index) {
      const std::string_view name = state_.names.Of(index);
      if (name.empty()) continue;
      out_.Number(index);
      out_.Text(name);
      Spill();
    }
  }

  void Systems(std::uint32_t version) {
    out_.Number(state_.systems->size());
    for (const StoredSystem& system : *state_.systems) {
      out_.Number(system.place);
      out_.Number(state_.last_runs[system.place]);
      out_.Text(system.info.name);
      out_.Text(system.info.statements);
      out_.Put(system.info.parameters);
      if (const SystemOptions& options = system.info.options; version > 1) {
        out_.Number(system.rank);
        out_.Number(options.every);
        out_.Number(static_cast<std::uint64_t>(options.on_error));
        out_.Number(options.enabled ? 1 : 0);
        out_.Number(system.events_read.size());
        for (const ComponentId id : system.events_read) out_.Number(static_cast<std::uint32_t>(id));
        out_.Number(system.event_starts.size());
        for (const auto& [id, start] : system.event_starts) {
          out_.Number(static_cast<std::uint32_t>(id));
          out_.Number(start);
        }
      }
      Spill();
    }
  }

  void RoutinesOf(const Routines& routines) {
    out_.Number(routines.all().size());
    for (const auto& [key, routine] : routines.all()) {
      const RoutineInfo& info = routine->info;
      out_.Text(info.name);
      out_.Number(info.arguments.size());
      for (const RoutineInfo::Argument& argument : info.arguments) {
        out_.Text(argument.name);
        out_.Text(argument.type);
      }
      out_.Text(info.body);
      out_.Put(info.parameters);
      out_.Number(static_cast<std::uint8_t>(info.trigger));
      out_.Number(routine->granted_at);
      Spill();
    }
  }

  const State& state_;
  const Catalog& catalog_;
  Encoder& out_;
  BlockWriter& blocks_;
  std::uint64_t done_ = 0;  // Progress, counted in rows and side values.
  std::uint64_t total_ = 1;
};

bool HasDate(const Value& value) {
  const auto* elements = value.If<Value::Array>();
  return elements != nullptr ? std::ranges::any_of(*elements, HasDate)
                             : value.If<CalendarDate>() != nullptr;
}

bool HasType(const Catalog& catalog, bool (*test)(const ComponentType*)) {
  for (std::size_t id = 1; id < catalog.size(); ++id) {
    const ComponentType& type = catalog[static_cast<ComponentId>(id)];
    if (!type.dropped && test(&type)) return true;
  }
  return false;
}

}  // namespace

std::uint32_t OldestFormatFor(const State& state) {
  const auto has_an_order = [](const ComponentType* kind) {
    return std::count_if(kind->members.begin(), kind->members.end(),
                         [](const auto& member) { return member.initializer != nullptr; }) > 1;
  };
  const auto is_constrained = [](const ComponentType* type) {
    return !type->keys.empty() || type->checks != nullptr ||
           std::ranges::any_of(type->references, [&](ComponentType::RefSlot slot) {
             return type->FieldOf(slot).reference->acyclic;
           });
  };
  const auto has_dates = [](const ComponentType* type) {
    return std::ranges::any_of(type->schema().fields, [](const Field& field) {
      return field.type.scalar == ScalarType::kDate;
    });
  };
  const auto is_new = [](const StoredSystem& system) {
    return std::ranges::any_of(system.info.parameters,
                               [](const auto& entry) { return HasDate(entry.second); }) ||
           system.rank != system.place || system.info.options != SystemOptions() ||
           NeedsFormat2(system.info.statements);
  };
  const auto has_new_initializer = [](const ComponentType* kind) {
    return std::ranges::any_of(*kind->schema().members, NeedsFormat2, &KindMember::initializer);
  };
  return state.progress.random_per_system || state.progress.latest_now != 0 ||
                 !state.event_queues.empty() || !state.catalog->functions().all().empty() ||
                 !state.catalog->procedures().all().empty() ||
                 !state.catalog->queries().all().empty() ||
                 std::ranges::any_of(*state.systems, is_new) ||
                 std::ranges::any_of(state.catalog->kinds(), has_new_initializer) ||
                 std::ranges::any_of(state.catalog->kinds(), has_an_order) ||
                 HasType(*state.catalog, has_dates) || HasType(*state.catalog, is_constrained)
             ? 2
             : 1;
}

void WriteState(const State& state, std::uint32_t version, Encoder& out, BlockWriter& blocks) {
  Saver(state, out, blocks).Run(version);
}

}  // namespace orrery::internal
