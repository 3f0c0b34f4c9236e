#include "syntax/schema_parser.h"

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/type_parser.h"

namespace orrery::internal {

ast::Object SchemaParser::Object() {
  if (tokens_.Accept("COMPONENT")) return ast::Object::kComponent;
  if (tokens_.Accept("RESOURCE")) return ast::Object::kResource;
  if (tokens_.Accept("SYSTEM")) return ast::Object::kSystem;
  if (tokens_.Accept("KIND")) return ast::Object::kKind;
  if (tokens_.Accept("INDEX")) return ast::Object::kIndex;
  if (tokens_.Accept("FUNCTION")) return ast::Object::kFunction;
  if (tokens_.Accept("PROCEDURE")) return ast::Object::kProcedure;
  if (tokens_.Accept("QUERY")) return ast::Object::kQuery;
  if (tokens_.Accept("EVENT")) return ast::Object::kEvent;
  tokens_.Unexpected(
      "COMPONENT, RESOURCE, KIND, EVENT, INDEX, SYSTEM, FUNCTION, PROCEDURE or QUERY",
      {"COMPONENT", "RESOURCE", "KIND", "EVENT", "INDEX", "SYSTEM", "FUNCTION", "PROCEDURE",
       "QUERY"});
}

SchemaParser::Body SchemaParser::Create() {
  const bool replace = tokens_.Accept("OR");
  if (replace) {
    tokens_.Expect("REPLACE");
    if (!tokens_.Is("SYSTEM") && !tokens_.Is("FUNCTION") && !tokens_.Is("PROCEDURE") &&
        !tokens_.Is("QUERY"))
      tokens_.Unexpected("SYSTEM, FUNCTION, PROCEDURE or QUERY");
  }
  const bool unique = tokens_.Accept("UNIQUE");
  if (unique && !tokens_.Is("INDEX")) tokens_.Unexpected("INDEX");
  switch (const ast::Object object = Object()) {
    case ast::Object::kSystem:
      return System(replace);
    case ast::Object::kFunction:
    case ast::Object::kProcedure:
    case ast::Object::kQuery:
      return Routine(object, replace);
    case ast::Object::kIndex:
      return TypeParser(tokens_, query_).CreateIndex(unique);
    default:
      return TypeParser(tokens_, query_).Create(object);
  }
}

Span SchemaParser::Braces(Surroundings& inside) {
  Span body{tokens_.Peek().span.end, 0};
  tokens_.Expect("{");
  inside.in_braces = true;
  StatementParser::Statements(tokens_, inside);
  body.end = tokens_.Take().span.begin;
  for (const ast::Name& parameter : inside.parameters) {
    if (!inside.variables.Had(parameter.text)) continue;
    tokens_.source().Fail(parameter.span, Reason::kInvalidStatement, "the variable $",
                          Excerpt(parameter.text),
                          " is not known here; it lasts from its LET to the end of its block");
  }
  return body;
}

ast::CreateSystem SchemaParser::System(bool replace) {
  ast::CreateSystem system;
  system.replace = replace;
  system.name = tokens_.ExpectName("a name");
  system.timing = Timing();
  if (!tokens_.Is("{")) {
    tokens_.Unexpected("'{' or, once each, BEFORE or AFTER, EVERY, ON ERROR and DISABLE",
                       {"BEFORE", "AFTER", "EVERY", "DISABLE"});
  }
  Surroundings inside{Surroundings::Owner::kSystem};
  system.body = Braces(inside);
  system.parameters = std::move(inside.parameters);
  return system;
}

ast::Timing SchemaParser::Timing() {
  for (ast::Timing timing;;) {
    if (!timing.neighbour.has_value() && (tokens_.Is("BEFORE") || tokens_.Is("AFTER"))) {
      timing.after = tokens_.Is("AFTER");
      tokens_.Take();
      timing.neighbour = tokens_.ExpectName("a system");
    } else if (timing.every == nullptr && tokens_.Accept("EVERY")) {
      timing.every = query_.Expression();
      if (!tokens_.Accept("TICK")) tokens_.Expect("TICKS");
    } else if (!timing.on_error.has_value() && tokens_.Accept("ON")) {
      tokens_.Expect("ERROR");
      timing.on_error =
          tokens_.Is("SKIP") ? SystemOptions::OnError::kSkip : SystemOptions::OnError::kPause;
      if (!tokens_.Accept("SKIP") && !tokens_.Accept("PAUSE"))
        tokens_.Unexpected("SKIP or PAUSE", {"SKIP", "PAUSE"});
    } else if (!timing.enabled.has_value() && (tokens_.Is("ENABLE") || tokens_.Is("DISABLE"))) {
      timing.enabled = tokens_.Is("ENABLE");
      tokens_.Take();
    } else {
      return timing;
    }
  }
}

ast::CreateRoutine SchemaParser::Routine(ast::Object object, bool replace) {
  ast::CreateRoutine routine{object, tokens_.ExpectName("a name"), replace, {}, {}, {}};
  Surroundings inside{Surroundings::Owner::kProcedure};
  tokens_.Expect("(");
  while (!tokens_.Is(")")) {
    const ast::Declaration& argument =
        routine.arguments.emplace_back(StatementParser::Declaration(tokens_));
    const ast::Name& name = argument.name;
    if (!argument.typed()) tokens_.Unexpected("its type, such as f64");
    if (!inside.variables.Add(name.text)) {
      tokens_.source().Fail(name.span, Reason::kInvalidStatement, "two arguments are called $",
                            Excerpt(name.text));
    }
    if (routine.arguments.size() > kMaxRoutineArguments) {
      tokens_.source().Fail(name.span, Reason::kLimitExceeded, "there can be at most ",
                            kMaxRoutineArguments, " arguments");
    }
    if (!tokens_.Accept(",")) break;
  }
  tokens_.Expect(")");
  if (object == ast::Object::kProcedure) {
    if (tokens_.Is("ON")) TriggerOf(routine);
    routine.body = Braces(inside);
    routine.parameters = std::move(inside.parameters);
    return routine;
  }
  tokens_.Expect("AS");
  QueryParser body(tokens_, &inside.variables);
  const std::uint32_t begin = tokens_.Peek().span.begin;
  object == ast::Object::kQuery ? body.WholeSelect() : body.Expression();
  routine.body = tokens_.Since(begin);
  routine.parameters = body.parameters();
  return routine;
}

void SchemaParser::TriggerOf(ast::CreateRoutine& procedure) {
  tokens_.Take();
  procedure.trigger =
      tokens_.Is("CONNECT") ? RoutineInfo::Trigger::kConnect : RoutineInfo::Trigger::kDisconnect;
  if (!tokens_.Accept("CONNECT") && !tokens_.Accept("DISCONNECT"))
    tokens_.Unexpected("CONNECT or DISCONNECT", {"CONNECT", "DISCONNECT"});
  if (procedure.arguments.empty()) return;
  tokens_.source().Fail(
      procedure.arguments[0].name.span, Reason::kInvalidStatement,
      "the server calls this by itself, so it takes no arguments; caller() names the player");
}

ast::Grant SchemaParser::Grant(bool granted) {
  ast::Grant grant{{}, granted};
  do {
    grant.routines.push_back(tokens_.ExpectName("a procedure or a query"));
  } while (tokens_.Accept(","));
  tokens_.Expect(granted ? "TO" : "FROM");
  tokens_.Expect("PLAYERS");
  return grant;
}

SchemaParser::Body SchemaParser::Alter() {
  constexpr std::string_view kAlterable = "COMPONENT, RESOURCE, KIND, EVENT, SYSTEM or WORLD";
  if (tokens_.Accept("WORLD")) {
    if (!tokens_.Accept("RANDOM")) tokens_.Unexpected("RANDOM PER SYSTEM", {"RANDOM"});
    tokens_.Expect("PER");
    const bool per_system = tokens_.Accept("SYSTEM");
    if (!per_system && !tokens_.Accept("WORLD"))
      tokens_.Unexpected("SYSTEM or WORLD", {"SYSTEM", "WORLD"});
    return ast::AlterWorld{per_system};
  }
  if (tokens_.Is("FUNCTION") || tokens_.Is("PROCEDURE") || tokens_.Is("QUERY"))
    tokens_.Unexpected(Cat(kAlterable, " (or use CREATE OR REPLACE)"));
  if (tokens_.Is("INDEX"))
    tokens_.Unexpected(Cat(kAlterable, " (or DROP the index and CREATE it)"));
  const ast::Object object = Object();
  if (object == ast::Object::kSystem) {
    ast::AlterSystem alter{tokens_.ExpectName("a name"), Timing()};
    const ast::Timing& timing = alter.timing;
    if (!timing.neighbour && timing.every == nullptr && !timing.on_error && !timing.enabled) {
      tokens_.Unexpected(
          "ENABLE, DISABLE, BEFORE, AFTER, EVERY or ON ERROR (or use CREATE OR REPLACE)",
          {"ENABLE", "DISABLE", "BEFORE", "AFTER", "EVERY"});
    }
    return alter;
  }
  TypeParser types(tokens_, query_);
  if (object == ast::Object::kKind) return types.AlterKind();
  return std::visit([](auto alter) -> Body { return alter; }, types.Alter(object));
}

ast::Drop SchemaParser::Drop() {
  ast::Drop drop;
  drop.object = Object();
  drop.if_exists = tokens_.Is("EXISTS", 1) && tokens_.Accept("IF") && tokens_.Accept("EXISTS");
  drop.name = tokens_.ExpectName("a name");
  return drop;
}

}  // namespace orrery::internal
