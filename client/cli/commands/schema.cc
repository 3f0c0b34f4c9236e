#include <iostream>

#include "command.h"
#include "output/declarations.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

void PrintStatements(const WorldSchema& schema) {
  for (const std::string& statement : SpellSchema(schema)) std::cout << statement << '\n';
}

void AddIndexesAndChecks(const Schema& schema, JsonObject& object) {
  std::vector<JsonObject> indexes;
  for (const IndexDeclaration& index : schema.indexes) {
    indexes.emplace_back()
        .Add("name", index.name)
        .Add("fields", Value::Array(index.fields.begin(), index.fields.end()))
        .Add("unique", index.unique);
  }
  if (!indexes.empty()) object.Add("indexes", indexes);
  std::vector<JsonObject> checks;
  for (const CheckDeclaration& check : schema.checks)
    checks.emplace_back().Add("name", check.name).Add("condition", check.condition);
  if (!checks.empty()) object.Add("checks", checks);
}

std::vector<JsonObject> FieldsOf(const Schema& schema) {
  std::vector<JsonObject> fields;
  for (const Field& field : schema.fields) {
    fields.emplace_back()
        .Add("name", field.name)
        .Add("type", field.type.ToString())
        .Add("default", field.default_value);
    if (!field.reference.has_value()) continue;
    const std::string& target = field.reference->kind;
    JsonObject ref;
    ref.Add("kind", target.empty() ? Value() : Value(target))
        .Add("on_destroy", NameOf(field.reference->on_destroy));
    if (field.reference->acyclic) ref.Add("acyclic", true);
    fields.back().Add("ref", ref);
  }
  return fields;
}

void PrintJson(const EventInfo& event) {
  JsonObject object;
  object.Add("kind", "event")
      .Add("name", event.schema.name)
      .Add("fields", FieldsOf(event.schema))
      .Add("keep", event.keep);
  std::cout << object.Text() << '\n';
}

void PrintJson(const char* kind, const ComponentInfo& type) {
  JsonObject object;
  object.Add("kind", kind)
      .Add("name", type.schema.name)
      .Add("version", type.version)
      .Add("fields", FieldsOf(type.schema));
  if (type.schema.members.has_value()) {
    std::vector<JsonObject> members;
    for (const KindMember& member : *type.schema.members) {
      members.emplace_back()
          .Add("component", member.component)
          .Add("presence", NameOf(member.presence))
          .Add("initializer", member.initializer);
    }
    object.Add("members", members);
  } else if (std::string_view(kind) == "component") {
    Value::Array discriminants;
    for (const auto& isotope : type.isotopes) discriminants.emplace_back(isotope.first);
    AddOptions(type.schema.options, object).Add("discriminants", discriminants);
    AddIndexesAndChecks(type.schema, object);
  }
  std::cout << object.Text() << '\n';
}

JsonObject ObjectOf(const Parameters& parameters) {
  JsonObject object;
  for (const auto& [name, value] : parameters) object.Add(name, value);
  return object;
}

void PrintJson(const char* kind, const RoutineInfo& routine) {
  std::vector<JsonObject> arguments;
  for (const RoutineInfo::Argument& argument : routine.arguments)
    arguments.emplace_back().Add("name", argument.name).Add("type", argument.type);
  JsonObject object;
  object.Add("kind", kind)
      .Add("name", routine.name)
      .Add("arguments", arguments)
      .Add("body", routine.body)
      .Add("parameters", ObjectOf(routine.parameters))
      .Add("granted", routine.granted)
      .Add("trigger", routine.trigger == RoutineInfo::Trigger::kNone
                          ? Value()
                          : Value(NameOf(routine.trigger)));
  std::cout << object.Text() << '\n';
}

void PrintJson(const WorldSchema& schema) {
  if (schema.random_per_system)
    std::cout
        << JsonObject().Add("kind", "world").Add("name", "").Add("random_per_system", true).Text()
        << '\n';
  for (const ComponentInfo& type : schema.components) PrintJson("component", type);
  for (const ComponentInfo& type : schema.resources) PrintJson("resource", type);
  for (const ComponentInfo& type : schema.kinds) PrintJson("kind", type);
  for (const EventInfo& event : schema.events) PrintJson(event);
  for (const RoutineInfo& function : schema.functions) PrintJson("function", function);
  for (const RoutineInfo& procedure : schema.procedures) PrintJson("procedure", procedure);
  for (const RoutineInfo& query : schema.queries) PrintJson("query", query);
  for (const SystemInfo& system : schema.systems) {
    JsonObject object;
    object.Add("kind", "system")
        .Add("name", system.name)
        .Add("statements", system.statements)
        .Add("parameters", ObjectOf(system.parameters));
    std::cout << AddOptions(system.options, object).Text() << '\n';
  }
}

void PrintCsv(const WorldSchema& schema) {
  Printer printer(Format::kCsv,
                  {{"kind"}, {"name"}, {"field"}, {"type"}, {"default"}, {"options"}});
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? Value() : Value(text);
  };
  const auto add = [&](const char* kind, const Schema& type) {
    const Value options = unless_empty(SpellOptions(type.options));
    const std::vector<KindMember> members = type.members.value_or(std::vector<KindMember>());
    if (type.fields.empty() && members.empty()) printer.Add({kind, type.name, {}, {}, {}, options});
    for (const Field& field : type.fields) {
      printer.Add({kind, type.name, field.name, SpellType(field), field.default_value, options});
    }
    for (const IndexDeclaration& index : type.indexes)
      printer.Add({"index", index.name, {}, {}, {}, SpellIndex(type, index)});
    for (const CheckDeclaration& check : type.checks)
      printer.Add({"constraint", check.name, {}, {}, {}, SpellCheck(check)});
    for (const KindMember& member : members) {
      printer.Add({kind,
                   type.name,
                   member.component,
                   NameOf(member.presence),
                   unless_empty(member.initializer),
                   {}});
    }
  };
  if (schema.random_per_system) printer.Add({"world", {}, {}, {}, {}, "RANDOM PER SYSTEM"});
  for (const ComponentInfo& type : schema.components) add("component", type.schema);
  for (const ComponentInfo& type : schema.resources) add("resource", type.schema);
  for (const ComponentInfo& type : schema.kinds) add("kind", type.schema);
  for (const EventInfo& event : schema.events) add("event", event.schema);
  for (const auto& [kind, routines] : {std::pair("function", &schema.functions),
                                       {"procedure", &schema.procedures},
                                       {"query", &schema.queries}}) {
    for (const RoutineInfo& routine : *routines) {
      const Value trigger = routine.trigger == RoutineInfo::Trigger::kNone
                                ? Value()
                                : Value(std::string("on ") + NameOf(routine.trigger));
      if (routine.arguments.empty()) printer.Add({kind, routine.name, {}, {}, {}, trigger});
      for (const RoutineInfo::Argument& argument : routine.arguments)
        printer.Add({kind, routine.name, argument.name, argument.type, {}, {}});
      if (routine.granted) printer.Add({"grant", routine.name, {}, {}, {}, "TO PLAYERS"});
    }
  }
  for (const SystemInfo& system : schema.systems)
    printer.Add({"system", system.name, {}, {}, {}, unless_empty(SpellOptions(system.options))});
}

void ShowSchema(Invocation& run) {
  const WorldSchema schema = OrThrow(run.world().Describe());
  if (run.format == Format::kTable) return PrintStatements(schema);
  run.format == Format::kJson ? PrintJson(schema) : PrintCsv(schema);
}

}  // namespace

Command SchemaCommand() {
  return {"schema",
          "Show all that a world has declared, as statements",
          "orrery schema | orrery -w other exec -f -",
          {},
          ShowSchema};
}

}  // namespace orrery::cli
