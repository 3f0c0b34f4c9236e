#include "output/declarations.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/literals.h"
#include "orrery/internal/text.h"

namespace orrery::cli {

using internal::Cat;
using internal::QuoteName;

namespace {

std::string Declaration(const char* noun, const Schema& schema) {
  std::vector<std::string> items;
  for (const Field& field : schema.fields) {
    items.push_back(Cat(internal::QuoteFieldName(field.name), " ", SpellType(field),
                        field.default_value.is_null()
                            ? ""
                            : " = " + internal::PrintableLiteral(field.default_value)));
  }
  for (const KindMember& member : schema.members.value_or(std::vector<KindMember>())) {
    const char* word = member.presence == Presence::kAuto       ? "AUTO "
                       : member.presence == Presence::kOptional ? "OPTIONAL "
                                                                : "";
    items.push_back(
        Cat(word, QuoteName(member.component),
            member.initializer.empty() ? "" : " {" + PrintableLines(member.initializer) + "}"));
  }
  const std::string options = SpellOptions(schema.options);
  return Cat("CREATE ", noun, " ", QuoteName(schema.name),
             items.empty() ? "" : " (" + absl::StrJoin(items, ", ") + ")",
             options.empty() ? "" : " " + options, ";");
}

// Whether the text has the name, perhaps in quotes, and then this sign.
bool Mentions(std::string_view text, std::string_view name, char sign) {
  for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    const char before = at == 0 ? ' ' : text[at - 1];
    const std::size_t next = text.find_first_not_of("\" \t\r\n", at + name.size());
    if (!absl::ascii_isalnum(before) && before != '_' && before != '.' && before != '$' &&
        next != std::string::npos && text[next] == sign)
      return true;
  }
  return false;
}

// A kind's initializers, and the functions that they call.
std::string CodeOf(const Schema& kind, const std::vector<RoutineInfo>& functions) {
  std::string code;
  for (const KindMember& member : *kind.members)
    code += member.initializer.empty() ? "" : member.initializer + "\n";
  std::set<const RoutineInfo*> added;
  for (bool grew = !code.empty(); std::exchange(grew, false);) {
    for (const RoutineInfo& function : functions) {
      if (added.contains(&function) ||
          !Mentions(absl::AsciiStrToLower(code), absl::AsciiStrToLower(function.name), '('))
        continue;
      added.insert(&function);
      code += function.body + "\n";
      grew = true;
    }
  }
  return code;
}

// By name, except that a kind follows the kinds that its initializers name.
std::vector<ComponentInfo> KindsInOrder(const WorldSchema& schema) {
  std::vector<ComponentInfo> ordered;
  std::set<const ComponentInfo*> seen;
  const std::function<void(const ComponentInfo&)> add = [&](const ComponentInfo& kind) {
    if (!seen.insert(&kind).second) return;
    const std::string code = CodeOf(kind.schema, schema.functions);
    for (const ComponentInfo& other : schema.kinds) {
      // A kind has no fields, so an initializer can name one only in has().
      if (Mentions(code, other.schema.name, ')')) add(other);
    }
    ordered.push_back(kind);
  };
  std::ranges::for_each(schema.kinds, add);
  return ordered;
}

}  // namespace

std::vector<std::string> SpellSchema(const WorldSchema& schema) {
  std::vector<std::string> statements;
  const auto declare = [&](const char* noun, const std::vector<ComponentInfo>& types) {
    for (const ComponentInfo& type : types) statements.push_back(Declaration(noun, type.schema));
  };
  const auto spell = [](const std::string& body, const Parameters& parameters) {
    return PrintableLines(internal::WithParameters(body, parameters));
  };
  if (schema.random_per_system) statements.emplace_back("ALTER WORLD RANDOM PER SYSTEM;");
  declare("COMPONENT", schema.components);
  declare("RESOURCE", schema.resources);
  for (const EventInfo& event : schema.events) {
    std::string& statement = statements.emplace_back(Declaration("EVENT", event.schema));
    if (event.keep != EventInfo().keep)
      statement.insert(statement.size() - 1, Cat(" KEEP ", event.keep));
  }
  for (const RoutineInfo& function : schema.functions) {
    statements.push_back(Cat("CREATE FUNCTION ", internal::SignatureOf(function), " AS ",
                             spell(function.body, function.parameters), ";"));
  }
  declare("KIND", KindsInOrder(schema));
  for (const ComponentInfo& type : schema.components) {
    for (const IndexDeclaration& index : type.schema.indexes)
      statements.push_back(Cat("CREATE ", SpellIndex(type.schema, index), ";"));
    for (const CheckDeclaration& check : type.schema.checks)
      statements.push_back(
          Cat("ALTER COMPONENT ", QuoteName(type.schema.name), " ADD ", SpellCheck(check), ";"));
  }
  for (const RoutineInfo& query : schema.queries) {
    statements.push_back(Cat("CREATE QUERY ", internal::SignatureOf(query), " AS ",
                             spell(query.body, query.parameters), ";"));
  }
  for (const RoutineInfo& procedure : schema.procedures) {
    statements.push_back(Cat("CREATE PROCEDURE ", internal::SignatureOf(procedure),
                             procedure.trigger == RoutineInfo::Trigger::kNone
                                 ? ""
                                 : " ON " + absl::AsciiStrToUpper(NameOf(procedure.trigger)),
                             " {", spell(procedure.body, procedure.parameters), "};"));
  }
  for (const auto* routines : {&schema.queries, &schema.procedures}) {
    for (const RoutineInfo& routine : *routines) {
      if (routine.granted)
        statements.push_back(Cat("GRANT ", QuoteName(routine.name), " TO PLAYERS;"));
    }
  }
  for (const SystemInfo& system : schema.systems) {
    const std::string options = SpellOptions(system.options);
    statements.push_back(Cat("CREATE SYSTEM ", QuoteName(system.name), options.empty() ? "" : " ",
                             options, " {", spell(system.statements, system.parameters), "};"));
  }
  return statements;
}

std::vector<std::string> SpellSchemaBeyond(const WorldSchema& schema, WorldSchema other) {
  other.systems.clear();
  const std::vector<std::string> listed = SpellSchema(other);
  const std::set<std::string_view> known(listed.begin(), listed.end());
  std::vector<std::string> statements = SpellSchema(schema);
  std::erase_if(statements, [&](const std::string& one) { return known.contains(one); });
  return statements;
}

const char* NameOf(Storage storage) {
  return std::array{"table", "sparse", "indexed"}.at(static_cast<std::size_t>(storage));
}
const char* NameOf(OnDestroy rule) {
  return std::array{"restrict", "clear", "cascade"}.at(static_cast<std::size_t>(rule));
}
const char* NameOf(RoutineInfo::Trigger trigger) {
  return std::array{"", "connect", "disconnect"}.at(static_cast<std::size_t>(trigger));
}

const char* NameOf(Presence presence) {
  return std::array{"required", "optional", "auto"}.at(static_cast<std::size_t>(presence));
}

std::string SpellType(const Field& field) {
  if (!field.reference.has_value()) return field.type.ToString();
  const Reference& ref = *field.reference;
  return Cat("ref", ref.kind.empty() ? "" : Cat("<", internal::QuoteName(ref.kind), ">"),
             field.type.length == 0 ? "" : Cat("[", field.type.length, "]"),
             ref.acyclic ? " ACYCLIC" : "", " ON DESTROY ",
             absl::AsciiStrToUpper(NameOf(ref.on_destroy)));
}

std::string SpellOptions(const ComponentOptions& options) {
  std::vector<std::string> words;
  if (options.storage != Storage::kTable) words.push_back(Cat("STORAGE ", NameOf(options.storage)));
  if (options.tracked) words.emplace_back("TRACKED");
  if (options.finalizer) words.emplace_back("FINALIZER");
  if (options.isotope) words.emplace_back("ISOTOPE");
  return absl::StrJoin(words, " ");
}

std::string SpellOptions(const SystemOptions& options) {
  std::vector<std::string> words;
  if (options.every > 1) words.push_back(Cat("EVERY ", options.every, " TICKS"));
  if (options.on_error == SystemOptions::OnError::kSkip) words.emplace_back("ON ERROR SKIP");
  if (!options.enabled) words.emplace_back("DISABLE");
  return absl::StrJoin(words, " ");
}

JsonObject& AddOptions(const SystemOptions& options, JsonObject& object) {
  return object.Add("every", options.every)
      .Add("on_error", options.on_error == SystemOptions::OnError::kSkip ? "skip" : "pause")
      .Add("enabled", options.enabled);
}

std::string SpellIndex(const Schema& schema, const IndexDeclaration& index) {
  std::vector<std::string> fields;
  std::ranges::transform(index.fields, std::back_inserter(fields), internal::QuoteFieldName);
  return Cat(index.unique ? "UNIQUE INDEX " : "INDEX ", QuoteName(index.name), " ON ",
             QuoteName(schema.name), " (", absl::StrJoin(fields, ", "), ")");
}

std::string SpellCheck(const CheckDeclaration& check) {
  const bool may_end_in_comment = check.condition.find("--") != std::string::npos;
  return Cat("CONSTRAINT ", QuoteName(check.name), " CHECK (", PrintableLines(check.condition),
             may_end_in_comment ? "\n)" : ")");
}

JsonObject& AddOptions(const ComponentOptions& options, JsonObject& object) {
  return object.Add("storage", NameOf(options.storage))
      .Add("tracked", options.tracked)
      .Add("finalizer", options.finalizer)
      .Add("isotope", options.isotope);
}

}  // namespace orrery::cli
