#include <algorithm>
#include <iostream>
#include <set>

#include "command.h"
#include "import/forms/json_reader.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/declarations.h"
#include "output/whole_file.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::QuoteJson;

void ExpectNewKey(const std::string& key, std::set<std::string>& keys) {
  if (keys.insert(key).second) return;
  internal::Fail(
      Reason::kInvalidRequest, "the key ", QuoteJson(key),
      " would mean two things in an export; rename the component or the field, or take a backup");
}

// The SELECT that reads all entities, and what its columns are.
class EntityLines {
 public:
  explicit EntityLines(const WorldSchema& schema) {
    for (const ComponentInfo& kind : schema.kinds) Add(kind.schema, "");
    for (const ComponentInfo& type : schema.components) {
      if (!type.schema.options.isotope) Add(type.schema, "");
      for (const auto& isotope : type.isotopes) Add(type.schema, Cat("[", isotope.first, "]"));
    }
    const auto finalizes = [](const ComponentInfo& type) { return type.schema.options.finalizer; };
    if (std::any_of(schema.components.begin(), schema.components.end(), finalizes))
      Add({"Terminating"}, "");
  }

  const std::string& select() const { return select_; }

  void Write(const Table& part, std::ostream& out) const {
    std::string line;
    for (std::size_t row = 0; row < part.size(); ++row) {
      line.assign("{\"id\": ").append(ToJson(part.columns[0][row]));
      if (!part.columns[1].IsNull(row))
        line.append(", \"name\": ").append(ToJson(part.columns[1][row]));
      auto column = part.columns.begin() + 2;
      for (const Type& type : types_) {
        if (column->data[row] != 0) {
          const auto is_null = [&](const Column& field) { return field[row].is_null(); };
          // If all its fields are null, only this key shows that the component is present.
          if (std::all_of(column + 1, column + 1 + std::ssize(type.fields), is_null))
            line.append(type.key).append("true");
          for (std::size_t i = 0; i < type.fields.size(); ++i)
            line.append(type.fields[i]).append(ToJson(column[1 + i][row]));
        }
        column += 1 + std::ssize(type.fields);
      }
      out << line << "}\n";
    }
  }

 private:
  // JSON keys, each with its leading comma and trailing colon.
  struct Type {
    std::string key;
    std::vector<std::string> fields = {};
  };

  void Add(const Schema& schema, const std::string& isotope) {
    const std::string spelled = internal::QuoteName(schema.name) + isotope;
    // Only a component that may have no value to show needs a key of its own.
    if (std::ranges::all_of(schema.fields, [](const Field& field) {
          return field.type.scalar == ScalarType::kEntity;
        }))
      ExpectNewKey(schema.name + isotope, keys_);
    for (const Field& field : schema.fields)
      ExpectNewKey(Cat(schema.name, isotope, ".", field.name), keys_);
    const auto key = [&](const std::string& rest) {
      return Cat(", ", QuoteJson(Cat(schema.name, isotope, rest)), ": ");
    };
    Type& type = types_.emplace_back(Type{key("")});
    select_ += Cat(", has(", spelled, ")");
    for (const Field& field : schema.fields) {
      select_ += Cat(", ", spelled, "?.", internal::QuoteFieldName(field.name));
      type.fields.push_back(key("." + field.name));
    }
  }

  std::string select_ = "SELECT id, name";
  std::vector<Type> types_;
  std::set<std::string> keys_ = {"id", "name"};
};

Value::Array ToArray(const std::vector<std::string>& texts) { return {texts.begin(), texts.end()}; }

void Export(Invocation& run) {
  if (run.format == Format::kCsv)
    throw UsageError("an export is JSON Lines; for CSV, use orrery -o csv query 'SELECT *'");
  const RemoteWorld& world = run.world();
  std::optional<WholeFile> file;
  if (!IsStandardOutput(run.TextOr("FILE", "-"))) file.emplace(run.Text("FILE"));
  std::ostream& out = file.has_value() ? file->stream() : std::cout;

  const WorldSchema schema = OrThrow(world.Describe());
  const EntityLines entities(schema);
  std::string script = "SELECT 0";
  std::vector<std::string> resource_keys;
  std::set<std::string> taken;
  for (const ComponentInfo& resource : schema.resources) {
    for (const Field& field : resource.schema.fields) {
      script += Cat(", ", internal::QuoteName(resource.schema.name), ".",
                    internal::QuoteFieldName(field.name));
      resource_keys.push_back(Cat(resource.schema.name, ".", field.name));
      ExpectNewKey(resource_keys.back(), taken);
    }
  }
  // Sorted by id, an import assigns the same handles if no entity was ever destroyed. But the
  // server holds all that it sorts in memory, so large worlds are not sorted.
  constexpr std::uint64_t kMostSorted = 100'000;
  script +=
      Cat("; ", entities.select(), OrThrow(world.Count()) <= kMostSorted ? " ORDER BY id" : "");

  const RowSink sink = [&](std::size_t statement, const Table& part) {
    if (statement == 1) {
      entities.Write(part, out);
      return absl::OkStatus();
    }
    JsonObject resources;
    for (std::size_t i = 0; i < resource_keys.size(); ++i)
      resources.Add(resource_keys[i], part.columns[i + 1][0]);
    out << JsonObject()
               .Add(kExportKey, kExportVersion)
               .Add("types", ToArray(SpellSchema({.components = schema.components,
                                                  .resources = schema.resources,
                                                  .kinds = schema.kinds,
                                                  .functions = schema.functions,
                                                  .random_per_system = schema.random_per_system,
                                                  .events = schema.events,
                                                  .queries = schema.queries})))
               .Add("systems", ToArray(SpellSchema(
                                   {.systems = schema.systems, .procedures = schema.procedures})))
               .Add("resources", resources)
               .Text()
        << '\n';
    return absl::OkStatus();
  };
  OrThrow(world.Query(script, {}, sink, run.stop()));
  const WorldSchema after = OrThrow(world.Describe());
  const auto same_isotopes = [](const ComponentInfo& a, const ComponentInfo& b) {
    return a.isotopes == b.isotopes;
  };
  if (SpellSchema(after) != SpellSchema(schema) ||
      !std::equal(after.components.begin(), after.components.end(), schema.components.begin(),
                  same_isotopes))
    internal::Fail(Reason::kConflict,
                   "the schema changed during the export, which may lack something; try again");
  if (file.has_value()) file->Commit();
}

}  // namespace

Command ExportCommand() {
  return {"export",
          "Write one revision of a world as JSON Lines, which import reads",
          "orrery export | orrery -w copy import -",
          {{"FILE", "", "It appears only once it is whole (default: standard output)"}},
          Export};
}

}  // namespace orrery::cli
