#include "import/preamble.h"

#include <algorithm>

#include "absl/strings/str_join.h"

#include "import/values.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/literals.h"
#include "orrery/world.h"
#include "output/declarations.h"
#include "shell/statement_ends.h"

namespace orrery::cli {

using internal::Cat;
using internal::Fail;

ExportedWorld::ExportedWorld(const Preamble& preamble, const WorldSchema& world)
    : preamble_(preamble), world_(world) {
  World scratch;
  OrThrow(scratch.Execute(preamble.types));
  all_ = scratch.Describe();
  for (const auto list : {&WorldSchema::components, &WorldSchema::resources, &WorldSchema::kinds}) {
    for (const ComponentInfo& type : all_.*list) {
      const auto there = std::find_if(
          (world.*list).begin(), (world.*list).end(),
          [&](const ComponentInfo& other) { return other.schema.name == type.schema.name; });
      const auto spell = [](const ComponentInfo& one) {
        return SpellSchema({.components = {one}}).front();
      };
      if (there == (world.*list).end()) {
        (lacking_.*list).push_back(type);
      } else if (spell(*there) != spell(type)) {
        Fail(Reason::kSchemaMismatch, "the world's ", type.schema.name,
             " is not declared as the file's is; alter one of them, or import into a new world");
      }
    }
  }
}

void ExportedWorld::AddTypes(std::vector<Schema>& types, Batch& batch) const {
  // One script, since a ref may name a kind that comes later.
  const std::vector<std::string> statements = SpellSchemaBeyond(all_, world_);
  if (!statements.empty()) batch.Execute(absl::StrJoin(statements, "\n"));
  for (const auto* some : {&lacking_.components, &lacking_.kinds}) {
    for (const ComponentInfo& type : *some) types.push_back(type.schema);
  }
}

void ExportedWorld::AddRest(const std::function<Entity(std::string_view)>& find_entity,
                            Batch& batch, Notes& notes) const {
  const std::vector<std::string>& headers = preamble_.resource_headers;
  for (const ComponentInfo& resource : all_.resources) {
    Record record{.name = resource.schema.name};
    for (const Field& field : resource.schema.fields) {
      const auto header =
          std::find(headers.begin(), headers.end(), Cat(record.name, ".", field.name));
      if (header == headers.end()) continue;
      const Cell cell = preamble_.resources[header - headers.begin()][0];
      Column column{field.name, field.type};
      const std::string why =
          ValueReader{.type = field.type, .from_csv = false, .find_entity = find_entity}.Append(
              cell, column);
      if (!why.empty()) RejectCell(1, *header, Cat(Shown(cell.text), " ", why));
      record.fields[field.name] = column[0];
    }
    batch.SetResource(record);
  }

  const auto note_handles = [&](const std::string& statement) {
    if (internal::NamesHandles(statement, {}))
      notes.push_back(Cat(Shown(statement), " has a handle, which may now mean another entity"));
  };
  for (const std::string& routine :
       SpellSchema({.functions = all_.functions, .queries = all_.queries}))
    note_handles(routine);

  const std::vector<std::string> there =
      SpellSchema({.systems = world_.systems, .procedures = world_.procedures});
  // One script, since procedures may call each other.
  std::string script;
  for (const std::string& system : preamble_.systems) {
    const auto beginnings = {"CREATE SYSTEM ", "CREATE PROCEDURE ", "GRANT "};
    if (std::ranges::none_of(beginnings, [&](auto words) { return system.starts_with(words); }) ||
        FindStatementEnds(system).first != system.size())
      Fail(Reason::kInvalidValue, "line 1: ", Shown(system),
           " is not one CREATE SYSTEM statement, CREATE PROCEDURE or GRANT");
    if (std::find(there.begin(), there.end(), system) != there.end()) continue;
    note_handles(system);
    script += system + "\n";
  }
  if (!script.empty()) batch.Execute(script);
}

}  // namespace orrery::cli
