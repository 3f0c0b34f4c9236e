#include <iostream>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/literals.h"
#include "orrery/internal/text.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::QuoteName;

std::string Declaration(const char* noun, const Schema& schema) {
  std::string fields;
  for (const Field& field : schema.fields) {
    fields += Cat(fields.empty() ? "" : ", ", internal::QuoteFieldName(field.name), " ",
                  field.type.ToString());
    if (!field.default_value.is_null())
      fields += " = " + internal::PrintableLiteral(field.default_value);
  }
  return Cat("CREATE ", noun, " ", QuoteName(schema.name),
             fields.empty() ? "" : " (" + fields + ")", ";");
}

void PrintStatements(const WorldSchema& schema) {
  for (const ComponentInfo& type : schema.components)
    std::cout << Declaration("COMPONENT", type.schema) << '\n';
  for (const ComponentInfo& type : schema.resources)
    std::cout << Declaration("RESOURCE", type.schema) << '\n';
  for (const SystemInfo& system : schema.systems) {
    std::cout << "CREATE SYSTEM " << QuoteName(system.name) << " {"
              << PrintableLines(internal::WithParameters(system.statements, system.parameters))
              << "};\n";
  }
}

void PrintJson(const char* kind, const ComponentInfo& type) {
  std::vector<JsonObject> fields;
  for (const Field& field : type.schema.fields) {
    fields.emplace_back()
        .Add("name", field.name)
        .Add("type", field.type.ToString())
        .Add("default", field.default_value);
  }
  JsonObject object;
  object.Add("kind", kind)
      .Add("name", type.schema.name)
      .Add("version", type.version)
      .Add("fields", fields);
  std::cout << object.Text() << '\n';
}

void PrintJson(const WorldSchema& schema) {
  for (const ComponentInfo& type : schema.components) PrintJson("component", type);
  for (const ComponentInfo& type : schema.resources) PrintJson("resource", type);
  for (const SystemInfo& system : schema.systems) {
    JsonObject parameters;
    for (const auto& [name, value] : system.parameters) parameters.Add(name, value);
    JsonObject object;
    object.Add("kind", "system")
        .Add("name", system.name)
        .Add("statements", system.statements)
        .Add("parameters", parameters);
    std::cout << object.Text() << '\n';
  }
}

void PrintCsv(const WorldSchema& schema) {
  Printer printer(Format::kCsv, {{"kind"}, {"name"}, {"field"}, {"type"}, {"default"}});
  const auto add = [&](const char* kind, const Schema& type) {
    if (type.fields.empty()) printer.Add({kind, type.name, {}, {}, {}});
    for (const Field& field : type.fields)
      printer.Add({kind, type.name, field.name, field.type.ToString(), field.default_value});
  };
  for (const ComponentInfo& type : schema.components) add("component", type.schema);
  for (const ComponentInfo& type : schema.resources) add("resource", type.schema);
  for (const SystemInfo& system : schema.systems) add("system", {system.name});
}

void Show(Invocation& run) {
  const WorldSchema schema = OrThrow(run.world().Describe());
  if (run.format == Format::kTable) return PrintStatements(schema);
  run.format == Format::kJson ? PrintJson(schema) : PrintCsv(schema);
}

}  // namespace

Command SchemaCommand() {
  return {"schema",
          "Show the component types, resources and systems, as statements",
          "orrery schema | orrery -w other exec -f -",
          {},
          Show};
}

}  // namespace orrery::cli
