#include <iostream>

#include "command.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

Entity EntityOf(std::string_view text, const RemoteWorld& world) {
  const std::string_view bare = text.substr(text.starts_with('@') ? 1 : 0);
  if (const std::optional<Entity> handle = Entity::Parse(bare)) return *handle;
  return OrThrow(world.Named(bare));
}

// Returns the fields in schema order, followed by any that the schema doesn't list.
std::vector<std::pair<std::string, Value>> FieldsOf(Record record, const WorldSchema& schema) {
  std::vector<std::pair<std::string, Value>> fields;
  for (const ComponentInfo& type : schema.components) {
    const auto [family, isotope] = internal::SplitIsotope(record.name);
    if (type.id != record.id && !(isotope.has_value() && family == type.schema.name)) continue;
    for (const Field& field : type.schema.fields) {
      if (auto found = record.fields.extract(field.name))
        fields.emplace_back(field.name, std::move(found.mapped()));
    }
  }
  fields.insert(fields.end(), record.fields.begin(), record.fields.end());
  return fields;
}

void Get(Invocation& run) {
  const RemoteWorld& world = run.world();
  const WorldSchema schema = OrThrow(world.Describe());
  const Entity entity = EntityOf(run.Text("ENTITY"), world);
  const std::string name = OrThrow(world.NameOf(entity));
  const std::vector<Record> records = OrThrow(world.Components(entity));

  // Keyed as the columns of SELECT * are.
  std::vector<std::pair<std::string, Value>> row = {{"id", entity},
                                                    {"name", name.empty() ? Value() : Value(name)}};
  for (const Record& record : records) {
    if (record.fields.empty()) row.emplace_back(record.name, true);
    for (auto& [field, value] : FieldsOf(record, schema))
      row.emplace_back(record.name + "." + field, std::move(value));
  }
  if (run.format != Format::kTable) return PrintOutcome(run.format, "", row);
  Printer printer(run.format, {{"field"}, {"value"}});
  for (const auto& [field, value] : row) printer.Add({field, value});
  printer.Flush();
}

}  // namespace

Command GetCommand() {
  return {"get",
          "Show all that one entity has",
          "orrery get 12v3",
          {{"ENTITY", "", "Its handle or its name", Option::Kind::kRequired}},
          Get};
}

}  // namespace orrery::cli
