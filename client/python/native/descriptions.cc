// Schemas, statistics and lists of worlds, as the classes of orrery._descriptions.

#include "orrery/client.h"
#include "values.h"

namespace orrery::python {
namespace {

using namespace py::literals;  // NOLINT(google-build-using-namespace)

py::object Class(const char* name) {
  return py::module_::import("orrery._descriptions").attr(name);
}

template <class Enum>
const char* NameOf(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<std::size_t>(value)];
}

py::object Described(const Field& field) {
  py::object ref = py::none();
  if (const std::optional<Reference>& reference = field.reference) {
    ref = Class("Ref")(
        "on_destroy"_a = NameOf(reference->on_destroy, {"restrict", "clear", "cascade"}),
        "kind"_a = reference->kind, "acyclic"_a = reference->acyclic);
  }
  return Class("Field")(field.name, field.type.ToString(), field.default_value, ref);
}

py::object Described(const IndexDeclaration& index) {
  return Class("Index")("name"_a = index.name, "fields"_a = index.fields,
                        "unique"_a = index.unique);
}

py::object Described(const SystemInfo& system) {
  return Class("System")("statements"_a = system.statements, "parameters"_a = system.parameters,
                         "every"_a = system.options.every, "enabled"_a = system.options.enabled,
                         "on_error"_a = NameOf(system.options.on_error, {"pause", "skip"}));
}

py::object Described(const RoutineInfo& routine) {
  py::dict arguments;
  for (const RoutineInfo::Argument& argument : routine.arguments)
    arguments[TextOf(argument.name)] = argument.type;
  const py::object trigger =
      routine.trigger == RoutineInfo::Trigger::kNone
          ? py::none()
          : py::object(py::str(NameOf(routine.trigger, {"", "connect", "disconnect"})));
  return Class("Routine")("arguments"_a = arguments, "body"_a = routine.body,
                          "parameters"_a = routine.parameters, "granted"_a = routine.granted,
                          "trigger"_a = trigger);
}

py::object Described(const ComponentStats& component) {
  return Class("ComponentStats")("entities"_a = component.entities, "bytes"_a = component.bytes);
}

py::object Described(const ArchetypeStats& archetype) {
  return Class("ArchetypeStats")("components"_a = archetype.components,
                                 "entities"_a = archetype.entities, "bytes"_a = archetype.bytes);
}

py::object Described(const SystemStats& system) {
  py::list warnings;
  for (const StatementWarning& warning : system.warnings)
    warnings.append(py::module_::import("orrery.errors")
                        .attr("OrreryWarning")(TextOf(warning.message), warning.code));
  return Class("SystemStats")("runs"_a = system.runs, "last_seconds"_a = system.last_seconds,
                              "total_seconds"_a = system.total_seconds, "skips"_a = system.skips,
                              "last_error"_a = TextOf(system.last_error),
                              "last_error_tick"_a = system.last_error_tick,
                              "warnings"_a = warnings);
}

py::object UnlessEmpty(const std::string& text) {
  return text.empty() ? py::none() : py::object(TextOf(text));
}

py::object Described(const WorldInfo& world) {
  return Class("WorldInfo")(
      "name"_a = world.name, "revision"_a = world.revision, "entities"_a = world.entities,
      "tick"_a = world.tick, "seed"_a = world.seed, "bytes"_a = world.bytes,
      "running"_a = world.running, "fault"_a = UnlessEmpty(world.fault),
      "node"_a = UnlessEmpty(world.node), "standby"_a = UnlessEmpty(world.standby),
      "standby_lag_revisions"_a = world.standby_lag_revisions);
}

py::object Described(const NodeInfo& node) {
  return Class("NodeInfo")("name"_a = node.name, "address"_a = node.address,
                           "version"_a = node.version, "leaving"_a = node.leaving,
                           "memory_ratio"_a = node.memory_ratio, "cpu_ratio"_a = node.cpu_ratio,
                           "fault"_a = UnlessEmpty(node.fault));
}

template <class T>
py::list ListOf(const std::vector<T>& all) {
  py::list list;
  for (const T& one : all) list.append(Described(one));
  return list;
}

py::dict ByName(const std::vector<EventInfo>& events) {
  py::dict dict;
  for (const EventInfo& event : events)
    dict[TextOf(event.schema.name)] =
        Class("EventType")("fields"_a = ListOf(event.schema.fields), "keep"_a = event.keep);
  return dict;
}

template <class T>
py::dict ByName(const std::vector<T>& all) {
  py::dict dict;
  for (const T& one : all) {
    if constexpr (std::is_same_v<T, ComponentInfo>) {
      dict[TextOf(one.schema.name)] = ToPython(one);
    } else {
      dict[TextOf(one.name)] = Described(one);
    }
  }
  return dict;
}

}  // namespace

py::object ToPython(const ComponentInfo& type) {
  const Schema& schema = type.schema;
  py::dict checks;
  for (const CheckDeclaration& check : schema.checks) checks[TextOf(check.name)] = check.condition;
  py::dict members;
  for (const KindMember& member : schema.members.value_or(std::vector<KindMember>()))
    members[TextOf(member.component)] = NameOf(member.presence, {"required", "optional", "auto"});
  return Class("ComponentType")(
      "name"_a = schema.name, "fields"_a = ListOf(schema.fields),
      "storage"_a = NameOf(schema.options.storage, {"table", "sparse", "indexed"}),
      "tracked"_a = schema.options.tracked, "finalizer"_a = schema.options.finalizer,
      "isotope"_a = schema.options.isotope, "indexes"_a = ListOf(schema.indexes),
      "checks"_a = checks, "members"_a = members);
}

py::object ToPython(const WorldSchema& schema) {
  return Class("WorldSchema")(
      "components"_a = ByName(schema.components), "resources"_a = ByName(schema.resources),
      "kinds"_a = ByName(schema.kinds), "systems"_a = ByName(schema.systems),
      "functions"_a = ByName(schema.functions), "procedures"_a = ByName(schema.procedures),
      "queries"_a = ByName(schema.queries), "events"_a = ByName(schema.events),
      "random_per_system"_a = schema.random_per_system);
}

py::object ToPython(const ClusterInfo& cluster) {
  return Class("ClusterInfo")("nodes"_a = ListOf(cluster.nodes),
                              "worlds"_a = ListOf(cluster.worlds));
}

py::object ToPython(const std::optional<TickFailure>& failure) {
  if (!failure.has_value()) return py::none();
  return Class("TickFailure")("system"_a = TextOf(failure->system),
                              "message"_a = TextOf(failure->message));
}

py::object ToPython(const WorldStats& stats) {
  return Class("WorldStats")(
      "revision"_a = stats.revision, "tick"_a = stats.tick, "seed"_a = stats.seed,
      "entities"_a = stats.entities.alive, "bytes"_a = stats.bytes,
      "running"_a = stats.clock.running, "failure"_a = ToPython(stats.failure),
      "components"_a = ByName(stats.components), "archetypes"_a = ListOf(stats.archetypes),
      "systems"_a = ByName(stats.systems));
}

}  // namespace orrery::python
