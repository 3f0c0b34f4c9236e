#include "syntax/parser.h"

#include <algorithm>

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/query_parser.h"
#include "syntax/type_parser.h"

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
    const auto outside = {"SELECT",    "CREATE", "ALTER", "DROP",
                          "REARRANGE", "SHRINK", "RESET", "EXPLAIN"};
    if (in_system_ &&
        std::any_of(outside.begin(), outside.end(), [&](auto word) { return tokens_.Is(word); })) {
      tokens_.source().Fail(
          first, Reason::kInvalidStatement,
          "a system can have only UPDATE, SPAWN, ADD, REMOVE, DESTROY and REQUIRE");
    }
    const bool explained = tokens_.Accept("EXPLAIN");
    if (explained && (tokens_.Is("CREATE") || tokens_.Is("ALTER") || tokens_.Is("DROP") ||
                      tokens_.Is("SHRINK") || tokens_.Is("RESET")))
      tokens_.Unexpected("a statement that covers entities");
    Body body = ParseBody();
    const Span span = tokens_.Since(first.begin);
    if (!AtEnd()) {
      const bool select = std::holds_alternative<ast::Select>(body);
      tokens_.Unexpected(select ? "';', the next clause, or AS before an alias"
                                : "';' or a clause that this statement takes",
                         {"WITH", "WITHOUT", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET",
                          "SAMPLE", "NAMED"});
    }
    return {span, std::move(body), explained};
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
    if (tokens_.Accept("ADD")) return ast::Add{query_.Initializers(), query_.Coverage()};
    if (tokens_.Accept("REMOVE")) return Remove();
    if (tokens_.Is("DESTROY")) return Destroy();
    if (tokens_.Accept("REQUIRE")) return Require();
    if (tokens_.Accept("CREATE")) return Create();
    if (tokens_.Accept("ALTER")) return Alter();
    if (tokens_.Accept("DROP")) return Drop();
    if (tokens_.Is("REARRANGE")) return Rearrange();
    if (tokens_.Accept("SHRINK")) return ast::Shrink();
    if (tokens_.Accept("RESET")) return ast::Reset();
    tokens_.Unexpected("a statement",
                       {"SELECT", "SPAWN", "UPDATE", "ADD", "REMOVE", "DESTROY", "REQUIRE",
                        "CREATE", "ALTER", "DROP", "REARRANGE", "SHRINK", "RESET", "EXPLAIN"});
  }

  ast::Rearrange Rearrange() {
    auto id = std::make_unique<ast::Expr>();
    id->kind = ast::Expr::Kind::kPath;
    id->span = tokens_.Take().span;
    id->name = {"id", id->span};
    ast::Rearrange rearrange;
    rearrange.order.items.push_back({std::move(id), std::nullopt});
    rearrange.order.coverage = query_.Coverage();
    tokens_.Expect("BY");
    rearrange.order.order_by = query_.Order();
    return rearrange;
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
    if (components) spawn.components = query_.Initializers();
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
      remove.components.push_back(query_.Component());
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
    if (tokens_.Accept("KIND")) return ast::Object::kKind;
    if (tokens_.Accept("INDEX")) return ast::Object::kIndex;
    tokens_.Unexpected("COMPONENT, RESOURCE, KIND, INDEX or SYSTEM",
                       {"COMPONENT", "RESOURCE", "KIND", "INDEX", "SYSTEM"});
  }

  Body Create() {
    const bool replace = tokens_.Accept("OR");
    if (replace) {
      tokens_.Expect("REPLACE");
      if (!tokens_.Is("SYSTEM")) tokens_.Unexpected("SYSTEM");
    }
    const bool unique = tokens_.Accept("UNIQUE");
    if (unique && !tokens_.Is("INDEX")) tokens_.Unexpected("INDEX");
    const ast::Object object = Object();
    if (object == ast::Object::kSystem) return CreateSystem(replace);
    if (object == ast::Object::kIndex) return TypeParser(tokens_, query_).CreateIndex(unique);
    return TypeParser(tokens_, query_).Create(object);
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

  Body Alter() {
    if (tokens_.Is("SYSTEM"))
      tokens_.Unexpected("COMPONENT, RESOURCE or KIND (or use CREATE OR REPLACE)");
    if (tokens_.Is("INDEX"))
      tokens_.Unexpected("COMPONENT, RESOURCE or KIND (or DROP the index and CREATE it)");
    const ast::Object object = Object();
    TypeParser types(tokens_, query_);
    if (object == ast::Object::kKind) return types.AlterKind();
    return std::visit([](auto alter) -> Body { return alter; }, types.Alter(object));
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

std::shared_ptr<const ast::Script> ParseCondition(std::string text) {
  auto script = std::make_shared<ast::Script>();
  script->text = std::move(text);
  Tokens tokens(script->source());
  ast::ExprPtr condition = QueryParser(tokens).Expression();
  if (tokens.Peek().kind != Token::Kind::kEnd) tokens.Unexpected("the end of the condition");
  script->statements.push_back({condition->span, ast::Require{std::move(condition), nullptr}});
  script->memory = std::move(tokens.memory());
  return script;
}

std::vector<Mention> MentionsIn(std::string_view text, Fragment fragment) {
  std::vector<Mention> mentions;
  const std::string closed = Cat(text, fragment == Fragment::kFieldValues ? "\n}" : "");
  Tokens tokens{Source(closed)};
  tokens.NoteMentions(mentions);
  if (fragment == Fragment::kCondition) QueryParser(tokens).Expression();
  if (fragment == Fragment::kFieldValues) QueryParser(tokens).FieldValues();
  while (fragment == Fragment::kStatements && tokens.Peek().kind != Token::Kind::kEnd) {
    if (!tokens.Accept(";")) StatementParser(tokens, false).Parse();
  }
  return mentions;
}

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
    // A list that grows is held three times over.
    tokens.memory().Gather(3 * sizeof(ast::Statement));
    const ast::Statement& statement =
        script->statements.emplace_back(StatementParser(tokens, false).Parse());
    script->writes |= statement.writes();
    script->changes_schema |= statement.changes_schema();
  }
  script->memory = std::move(tokens.memory());
  return script;
}

}  // namespace orrery::internal
