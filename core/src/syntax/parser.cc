#include "syntax/parser.h"

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/query_parser.h"

namespace orrery::internal {
namespace {

using Body = decltype(ast::Statement::body);

// Parses one statement.
class StatementParser {
 public:
  StatementParser(Tokens& tokens, bool in_system)
      : tokens_(tokens), query_(tokens), in_system_(in_system) {}

  ast::Statement Parse() {
    const Span first = tokens_.Peek().span;
    if (in_system_ && (tokens_.Is("SELECT") || tokens_.Is("CREATE") || tokens_.Is("ALTER") ||
                       tokens_.Is("DROP"))) {
      tokens_.source().Fail(
          first, Reason::kInvalidStatement,
          "a system can have only UPDATE, SPAWN, ADD, REMOVE, DESTROY and REQUIRE");
    }
    Body body = ParseBody();
    const Span span = tokens_.Since(first.begin);
    if (!AtEnd()) {
      const bool select = std::holds_alternative<ast::Select>(body);
      tokens_.Unexpected(select ? "';', the next clause, or AS before an alias"
                                : "';' or a clause that this statement takes",
                         {"WITH", "WITHOUT", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET",
                          "SAMPLE", "NAMED"});
    }
    return {span, std::move(body)};
  }

 private:
  bool AtEnd(std::size_t ahead = 0) {
    return tokens_.Is(";", ahead) || tokens_.Peek(ahead).kind == Token::Kind::kEnd ||
           (in_system_ && tokens_.Is("}", ahead));
  }

  Body ParseBody() {
    if (tokens_.Accept("SELECT")) return query_.Select();
    if (tokens_.Accept("SPAWN")) return Spawn();
    if (tokens_.Accept("UPDATE")) return Update();
    if (tokens_.Accept("ADD")) return ast::Add{Initializers(), query_.Coverage()};
    if (tokens_.Accept("REMOVE")) return Remove();
    if (tokens_.Is("DESTROY")) return Destroy();
    if (tokens_.Accept("REQUIRE")) return Require();
    if (tokens_.Accept("CREATE")) return Create();
    if (tokens_.Accept("ALTER")) return Alter();
    if (tokens_.Accept("DROP")) return Drop();
    tokens_.Unexpected("a statement", {"SELECT", "SPAWN", "UPDATE", "ADD", "REMOVE", "DESTROY",
                                       "REQUIRE", "CREATE", "ALTER", "DROP"});
  }

  std::vector<ast::Initializer> Initializers() {
    std::vector<ast::Initializer> list;
    do {
      ast::Initializer& initializer = list.emplace_back();
      initializer.component = tokens_.ExpectName("a component");
      if (!tokens_.Accept("{")) continue;
      while (!tokens_.Is("}")) {
        ast::Name field = tokens_.ExpectFieldName();
        tokens_.Expect(":");
        initializer.fields.push_back({std::move(field), query_.Expression()});
        if (!tokens_.Accept(",")) break;
      }
      tokens_.Expect("}");
    } while (tokens_.Accept(","));
    return list;
  }

  ast::Spawn Spawn() {
    ast::Spawn spawn;
    const auto at_for_each = [&](std::size_t ahead) {
      return tokens_.Is("FOR", ahead) && tokens_.Is("EACH", ahead + 1);
    };
    bool components = tokens_.IsName();
    if (!components && !AtEnd()) {
      spawn.count = query_.Expression();
      components = tokens_.Accept("OF");
    } else if (components) {
      // A component may be called Named.
      const bool named = tokens_.Is("NAMED") && !AtEnd(1) && !tokens_.Is("{", 1) &&
                         !tokens_.Is(",", 1) && !tokens_.Is("NAMED", 1) && !at_for_each(1);
      components = !named && !at_for_each(0);
    }
    if (components) spawn.components = Initializers();
    if (tokens_.Accept("NAMED")) spawn.name = query_.Expression();
    if (tokens_.Accept("FOR")) {
      tokens_.Expect("EACH");
      spawn.for_each = query_.Coverage();
    }
    if (spawn.name == nullptr && tokens_.Accept("NAMED")) spawn.name = query_.Expression();
    return spawn;
  }

  ast::Update Update() {
    if (tokens_.Is("SET") && tokens_.IsName(1)) tokens_.Unexpected("a field");
    ast::Update update;
    do {
      ast::ExprPtr target = query_.Operand();
      tokens_.Expect("=");
      update.assignments.push_back({std::move(target), query_.Expression()});
    } while (tokens_.Accept(","));
    update.coverage = query_.Coverage();
    return update;
  }

  ast::Remove Remove() {
    ast::Remove remove;
    do {
      remove.components.push_back(tokens_.ExpectName("a component"));
    } while (tokens_.Accept(","));
    remove.coverage = query_.Coverage();
    return remove;
  }

  ast::Destroy Destroy() {
    const Span word = tokens_.Take().span;
    const bool all = tokens_.Accept("ALL");
    ast::Destroy destroy{query_.Coverage()};
    if (!all && destroy.coverage.filter.empty() && destroy.coverage.where == nullptr) {
      if (!AtEnd()) tokens_.Unexpected("WITH, WITHOUT, WHERE or ALL");
      tokens_.source().Fail(word, Reason::kSyntax,
                            "DESTROY needs WITH, WITHOUT or WHERE; to destroy every entity, say "
                            "DESTROY ALL");
    }
    return destroy;
  }

  ast::Require Require() {
    ast::Require require{query_.Expression(), nullptr};
    if (tokens_.Accept("ELSE")) require.message = query_.Expression();
    return require;
  }

  ast::Object Object() {
    if (tokens_.Accept("COMPONENT")) return ast::Object::kComponent;
    if (tokens_.Accept("RESOURCE")) return ast::Object::kResource;
    if (tokens_.Accept("SYSTEM")) return ast::Object::kSystem;
    tokens_.Unexpected("COMPONENT, RESOURCE or SYSTEM", {"COMPONENT", "RESOURCE", "SYSTEM"});
  }

  FieldType Type() {
    const ast::Name name = tokens_.ExpectName("a type, such as f32");
    std::string text = name.text;
    if (tokens_.Accept("[")) {
      if (tokens_.Peek().kind != Token::Kind::kInteger) tokens_.Unexpected("the array's length");
      text += "[" + tokens_.Take().text + "]";
      tokens_.Expect("]");
    }
    if (const std::optional<FieldType> type = FieldType::Parse(text)) return *type;
    tokens_.source().Fail(
        tokens_.Since(name.span.begin), Reason::kSyntax, "no type named ", Excerpt(text),
        "; there are bool, i8 to i64, u8 to u64, f32, f64, string, bytes, entity, "
        "and arrays such as f32[3]");
  }

  ast::FieldDeclaration Field() {
    ast::FieldDeclaration field{tokens_.ExpectFieldName(), Type(), nullptr};
    if (tokens_.Accept("=")) field.default_value = query_.Expression();
    return field;
  }

  Body Create() {
    const bool replace = tokens_.Accept("OR");
    if (replace) {
      tokens_.Expect("REPLACE");
      if (!tokens_.Is("SYSTEM")) tokens_.Unexpected("SYSTEM");
    }
    ast::CreateType create;
    create.object = Object();
    if (create.object == ast::Object::kSystem) return CreateSystem(replace);
    create.if_not_exists = tokens_.Is("NOT", 1) && tokens_.Accept("IF") && tokens_.Accept("NOT");
    if (create.if_not_exists) tokens_.Expect("EXISTS");
    create.name = tokens_.ExpectName("a name");
    if (!tokens_.Accept("(")) return create;
    while (!tokens_.Is(")")) {
      create.fields.push_back(Field());
      if (!tokens_.Accept(",")) break;
    }
    tokens_.Expect(")");
    return create;
  }

  ast::CreateSystem CreateSystem(bool replace) {
    ast::CreateSystem system;
    system.replace = replace;
    system.name = tokens_.ExpectName("a name");
    system.body.begin = tokens_.Peek().span.end;
    tokens_.Expect("{");
    while (!tokens_.Is("}")) {
      if (tokens_.Accept(";")) continue;
      if (tokens_.Peek().kind == Token::Kind::kEnd) tokens_.Unexpected("'}'");
      StatementParser inner(tokens_, true);
      inner.Parse();
      const std::vector<ast::Name>& used = inner.query_.parameters();
      system.parameters.insert(system.parameters.end(), used.begin(), used.end());
    }
    system.body.end = tokens_.Take().span.begin;
    return system;
  }

  ast::AlterType Alter() {
    using Action = ast::AlterType::Action;
    if (tokens_.Is("SYSTEM"))
      tokens_.Unexpected("COMPONENT or RESOURCE (or use CREATE OR REPLACE)");
    ast::AlterType alter;
    alter.object = Object();
    alter.name = tokens_.ExpectName("a name");
    if (tokens_.Accept("ADD")) {
      alter.field = Field();
    } else if (tokens_.Accept("CHANGE")) {
      alter.action = Action::kChange;
      alter.field = Field();
    } else if (tokens_.Accept("DROP")) {
      alter.action = Action::kDrop;
      alter.field.name = tokens_.ExpectFieldName();
    } else if (tokens_.Accept("RENAME")) {
      alter.action = Action::kRename;
      alter.field.name = tokens_.ExpectFieldName();
      tokens_.Expect("TO");
      alter.new_name = tokens_.ExpectFieldName();
    } else {
      tokens_.Unexpected("ADD, DROP, RENAME or CHANGE", {"ADD", "DROP", "RENAME", "CHANGE"});
    }
    return alter;
  }

  ast::Drop Drop() {
    ast::Drop drop;
    drop.object = Object();
    drop.if_exists = tokens_.Is("EXISTS", 1) && tokens_.Accept("IF") && tokens_.Accept("EXISTS");
    drop.name = tokens_.ExpectName("a name");
    return drop;
  }

  Tokens& tokens_;
  QueryParser query_;
  bool in_system_;
};

}  // namespace

std::shared_ptr<const ast::Script> ParseScript(std::string text) {
  if (text.size() > kMaxScriptBytes) {
    Fail(Reason::kLimitExceeded, "a script of ", FormatBytes(text.size()),
         " is longer than the limit of ", FormatBytes(kMaxScriptBytes));
  }
  auto script = std::make_shared<ast::Script>();
  script->text = std::move(text);
  Tokens tokens(script->source());
  while (tokens.Peek().kind != Token::Kind::kEnd) {
    if (tokens.Accept(";")) continue;
    const ast::Statement& statement =
        script->statements.emplace_back(StatementParser(tokens, false).Parse());
    script->writes |= statement.writes();
    script->changes_schema |= statement.changes_schema();
  }
  return script;
}

}  // namespace orrery::internal
