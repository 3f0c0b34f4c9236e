#include "codec/inspect.h"

#include <algorithm>

#include "codec/data.h"
#include "orrery/internal/text.h"

namespace orrery::codec {
namespace {

void EncodeInfo(const ComponentInfo& info, v1::ComponentInfo& out) {
  out.set_id(static_cast<std::uint32_t>(info.id));
  Encode(info.schema, *out.mutable_schema());
  out.set_version(info.version);
  for (const auto& [isotope, id] : info.isotopes)
    (*out.mutable_isotopes())[isotope] = static_cast<std::uint32_t>(id);
}

void EncodeIndex(const IndexStats& index, v1::GetStatsResponse::IndexStats& out) {
  out.set_name(index.name);
  out.set_unique(index.unique);
  out.set_entities(index.entities);
  out.set_keys(index.keys);
  out.set_bytes(index.bytes);
}

ComponentInfo DecodeInfo(const v1::ComponentInfo& info) {
  ComponentInfo decoded{ComponentId{info.id()}, Decode(info.schema()), info.version()};
  for (const auto& entry : info.isotopes())
    decoded.isotopes[entry.first] = ComponentId{entry.second};
  return decoded;
}

void EncodeOptions(const SystemOptions& options, v1::SystemOptions& out) {
  out.set_every(options.every);
  out.set_on_error(static_cast<v1::SystemOptions::OnError>(options.on_error));
  out.set_enabled(options.enabled);
}

SystemOptions DecodeOptions(const v1::SystemOptions& options) {
  return {options.every(), static_cast<SystemOptions::OnError>(options.on_error()),
          options.enabled()};
}

void EncodeRoutine(const RoutineInfo& routine, v1::RoutineInfo& out) {
  out.set_name(routine.name);
  for (const RoutineInfo::Argument& argument : routine.arguments) {
    v1::RoutineInfo::Argument& to = *out.add_arguments();
    to.set_name(argument.name);
    to.set_type(argument.type);
  }
  out.set_body(routine.body);
  out.set_granted(routine.granted);
  out.set_trigger(static_cast<v1::RoutineInfo::Trigger>(routine.trigger));
  Encode(routine.parameters, *out.mutable_parameters());
}

RoutineInfo DecodeRoutine(const v1::RoutineInfo& routine) {
  RoutineInfo decoded{
      routine.name(), {}, routine.body(), Decode(routine.parameters()), routine.granted()};
  if (v1::RoutineInfo::Trigger_IsValid(routine.trigger()))
    decoded.trigger = static_cast<RoutineInfo::Trigger>(routine.trigger());
  for (const auto& argument : routine.arguments())
    decoded.arguments.push_back({argument.name(), argument.type()});
  return decoded;
}

}  // namespace

void Encode(const WorldSchema& schema, v1::DescribeResponse& out) {
  for (const ComponentInfo& info : schema.components) EncodeInfo(info, *out.add_components());
  for (const ComponentInfo& info : schema.resources) EncodeInfo(info, *out.add_resources());
  for (const ComponentInfo& info : schema.kinds) EncodeInfo(info, *out.add_kinds());
  for (const SystemInfo& system : schema.systems) {
    v1::SystemInfo& to = *out.add_systems();
    to.set_name(system.name);
    to.set_statements(system.statements);
    Encode(system.parameters, *to.mutable_parameters());
    EncodeOptions(system.options, *to.mutable_options());
  }
  for (const RoutineInfo& info : schema.functions) EncodeRoutine(info, *out.add_functions());
  for (const RoutineInfo& info : schema.procedures) EncodeRoutine(info, *out.add_procedures());
  for (const RoutineInfo& info : schema.queries) EncodeRoutine(info, *out.add_queries());
  out.set_random_per_system(schema.random_per_system);
  for (const EventInfo& event : schema.events) {
    v1::EventInfo& to = *out.add_events();
    Encode(event.schema, *to.mutable_schema());
    to.set_keep(event.keep);
  }
}

WorldSchema Decode(const v1::DescribeResponse& response) {
  WorldSchema schema;
  schema.revision = response.header().revision();
  for (const auto& info : response.components()) schema.components.push_back(DecodeInfo(info));
  for (const auto& info : response.resources()) schema.resources.push_back(DecodeInfo(info));
  for (const auto& info : response.kinds()) schema.kinds.push_back(DecodeInfo(info));
  for (const v1::SystemInfo& system : response.systems()) {
    schema.systems.push_back({system.name(), system.statements(), Decode(system.parameters()),
                              DecodeOptions(system.options())});
  }
  for (const auto& info : response.functions()) schema.functions.push_back(DecodeRoutine(info));
  for (const auto& info : response.procedures()) schema.procedures.push_back(DecodeRoutine(info));
  for (const auto& info : response.queries()) schema.queries.push_back(DecodeRoutine(info));
  schema.random_per_system = response.random_per_system();
  for (const v1::EventInfo& event : response.events())
    schema.events.push_back({Decode(event.schema()), event.keep()});
  return schema;
}

void Encode(const WorldStats& stats, v1::GetStatsResponse& out) {
  out.set_tick(stats.tick);
  out.set_seed(stats.seed);
  out.set_bytes(stats.bytes);
  out.set_locked(stats.locked);
  out.mutable_entities()->set_alive(stats.entities.alive);
  out.mutable_entities()->set_recycled(stats.entities.recycled);
  out.mutable_entities()->set_capacity(stats.entities.capacity);
  out.mutable_entities()->set_terminating(stats.entities.terminating);
  for (const KindStats& kind : stats.kinds) {
    auto& to = *out.add_kinds();
    to.set_name(kind.name);
    to.set_entities(kind.entities);
  }
  for (const ComponentStats& component : stats.components) {
    auto& to = *out.add_components();
    to.set_name(component.name);
    to.set_entities(component.entities);
    to.set_bytes_per_entity(component.bytes_per_entity);
    Encode(component.options, *to.mutable_options());
    to.set_bytes(component.bytes);
    to.set_references(component.references);
    to.set_isotopes(component.isotopes);
    for (const IndexStats& index : component.indexes) EncodeIndex(index, *to.add_indexes());
    to.mutable_checks()->Assign(component.checks.begin(), component.checks.end());
  }
  for (const ArchetypeStats& archetype : stats.archetypes) {
    auto& to = *out.add_archetypes();
    to.mutable_components()->Assign(archetype.components.begin(), archetype.components.end());
    to.set_entities(archetype.entities);
    to.set_capacity(archetype.capacity);
    to.set_bytes(archetype.bytes);
    to.set_bytes_per_entity(archetype.bytes_per_entity);
  }
  for (const SystemStats& system : stats.systems) {
    auto& to = *out.add_systems();
    to.set_name(system.name);
    to.set_native(system.native);
    to.set_runs(system.runs);
    to.set_last_seconds(system.last_seconds);
    to.set_total_seconds(system.total_seconds);
    EncodeOptions(system.options, *to.mutable_options());
    to.set_skips(system.skips);
    to.set_last_error(internal::ToUtf8(system.last_error));
    to.set_last_error_tick(system.last_error_tick);
    for (const StatementWarning& warning : system.warnings) Encode(warning, *to.add_warnings());
  }
  if (stats.failure.has_value()) {
    out.mutable_failure()->set_system(stats.failure->system);
    out.mutable_failure()->set_message(stats.failure->message);
  }
  auto& watches = *out.mutable_watches();
  watches.set_watchers(stats.watches.watchers);
  watches.set_queries(stats.watches.queries);
  watches.set_history_revisions(stats.watches.history_revisions);
  watches.set_history_bytes(stats.watches.history_bytes);
  watches.set_history_budget(stats.watches.history_budget);
  auto& server = *out.mutable_server();
  server.set_reads(stats.server.reads);
  server.set_writes(stats.server.writes);
  server.set_memory_bytes(stats.server.memory_bytes);
  server.set_memory_limit(stats.server.memory_limit);
  auto& clock = *out.mutable_clock();
  clock.set_running(stats.clock.running);
  clock.set_rate(stats.clock.rate);
  clock.set_measured_rate(stats.clock.measured_rate);
  clock.set_behind(stats.clock.behind);
  clock.set_overruns(stats.clock.overruns);
  for (const RunningCall& call : stats.calls) {
    auto& to = *out.add_calls();
    to.set_id(call.id);
    to.set_method(call.method);
    to.set_caller(call.caller);
    to.set_statements(call.statements);
    to.set_seconds(call.seconds);
    to.set_waiting(call.waiting);
  }
  out.set_stale(stats.stale);
}

WorldStats Decode(const v1::GetStatsResponse& response) {
  WorldStats stats;
  stats.revision = response.header().revision();
  stats.tick = response.tick();
  stats.seed = response.seed();
  stats.bytes = response.bytes();
  stats.locked = response.locked();
  const auto& entities = response.entities();
  stats.entities = {entities.alive(), entities.recycled(), entities.capacity(),
                    entities.terminating()};
  for (const auto& from : response.kinds()) stats.kinds.push_back({from.name(), from.entities()});
  for (const auto& from : response.components()) {
    stats.components.push_back({from.name(),
                                from.entities(),
                                from.bytes_per_entity(),
                                Decode(from.options()),
                                from.bytes(),
                                from.references(),
                                from.isotopes(),
                                {},
                                {from.checks().begin(), from.checks().end()}});
    for (const auto& index : from.indexes()) {
      stats.components.back().indexes.push_back(
          {index.name(), index.unique(), index.entities(), index.keys(), index.bytes()});
    }
  }
  for (const auto& from : response.archetypes()) {
    stats.archetypes.push_back({{from.components().begin(), from.components().end()},
                                from.entities(),
                                from.capacity(),
                                from.bytes(),
                                from.bytes_per_entity()});
  }
  for (const auto& from : response.systems()) {
    stats.systems.push_back({from.name(), from.native(), from.runs(), from.last_seconds(),
                             from.total_seconds(), DecodeOptions(from.options()), from.skips(),
                             from.last_error(), from.last_error_tick()});
    for (const v1::Warning& warning : from.warnings())
      stats.systems.back().warnings.push_back(Decode(warning));
  }
  if (response.has_failure())
    stats.failure = {response.failure().system(), response.failure().message()};
  const auto& watches = response.watches();
  stats.watches = {watches.watchers(), watches.queries(), watches.history_revisions(),
                   watches.history_bytes(), watches.history_budget()};
  const auto& server = response.server();
  stats.server = {server.reads(), server.writes(), server.memory_bytes(), server.memory_limit()};
  const auto& clock = response.clock();
  stats.clock = {clock.running(), clock.rate(), clock.measured_rate(), clock.behind(),
                 clock.overruns()};
  for (const auto& from : response.calls()) {
    stats.calls.push_back({from.id(), from.method(), from.caller(), from.statements(),
                           from.seconds(), from.waiting()});
  }
  stats.stale = response.stale();
  return stats;
}

}  // namespace orrery::codec
