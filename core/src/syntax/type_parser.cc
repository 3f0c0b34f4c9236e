#include "syntax/type_parser.h"

#include <utility>

#include "orrery/internal/text.h"

namespace orrery::internal {

ast::CreateType TypeParser::Create(ast::Object object) {
  ast::CreateType create;
  create.object = object;
  create.if_not_exists = IfNotExists();
  create.name = tokens_.ExpectName("a name");
  if (tokens_.Accept("(")) {
    while (!tokens_.Is(")")) {
      object == ast::Object::kKind ? create.members.push_back(Member())
                                   : create.fields.push_back(Field());
      if (!tokens_.Accept(",")) break;
    }
    tokens_.Expect(")");
  }
  if (object == ast::Object::kComponent) Options(create.options);
  if (object == ast::Object::kEvent && tokens_.Accept("KEEP")) create.keep = query_.Expression();
  return create;
}

void TypeParser::Options(ComponentOptions& options) {
  const auto flag = [&](std::string_view word, bool& set) {
    return !set && (set = tokens_.Accept(word));
  };
  for (bool has_storage = false; tokens_.IsName();) {
    if (flag("STORAGE", has_storage)) {
      options.storage = StorageName();
    } else if (!flag("TRACKED", options.tracked) && !flag("FINALIZER", options.finalizer) &&
               !flag("ISOTOPE", options.isotope)) {
      tokens_.Unexpected("';' or, once each, STORAGE, TRACKED, FINALIZER and ISOTOPE",
                         {"STORAGE", "TRACKED", "FINALIZER", "ISOTOPE"});
    }
  }
}

ast::FieldDeclaration TypeParser::Field() {
  ast::FieldDeclaration field{tokens_.ExpectFieldName(), {}, nullptr};
  const ast::Name type = tokens_.ExpectName("a type, such as f32");
  std::string text = type.text;
  if (EqualsIgnoringCase(text, "ref")) {
    text = "entity";
    field.reference.emplace();
    if (tokens_.Accept("<")) {
      field.reference->kind = tokens_.ExpectName("a kind").text;
      tokens_.Expect(">");
    }
  }
  if (tokens_.Accept("[")) {
    if (tokens_.Peek().kind != Token::Kind::kInteger) tokens_.Unexpected("the array's length");
    text += "[" + tokens_.Take().text + "]";
    tokens_.Expect("]");
  }
  const std::optional<FieldType> parsed = FieldType::Parse(text);
  if (!parsed.has_value()) {
    const Span span = tokens_.Since(type.span.begin);
    tokens_.source().Fail(
        span, Reason::kSyntax, "no type named ", Excerpt(tokens_.source().Text(span)),
        "; there are bool, i8 to i64, u8 to u64, f32, f64, string, bytes, entity, ref, date, "
        "and arrays such as f32[3]");
  }
  field.type = *parsed;
  for (bool has_rule = false, acyclic = false;
       (!has_rule && tokens_.Is("ON")) || (!acyclic && tokens_.Is("ACYCLIC"));) {
    if (!field.reference.has_value()) {
      tokens_.source().Fail(tokens_.Peek().span, Reason::kSyntax, "only a ref takes ",
                            tokens_.Is("ON") ? "ON DESTROY" : "ACYCLIC");
    }
    if (tokens_.Accept("ACYCLIC")) {
      field.reference->acyclic = acyclic = true;
    } else {
      field.reference->on_destroy = Rule();
      has_rule = true;
    }
  }
  if (tokens_.Accept("=")) field.default_value = query_.Expression();
  if (tokens_.Is("UNIQUE") || tokens_.Is("PRIMARY") || tokens_.Is("CHECK")) RefuseSqlConstraint(0);
  return field;
}

void TypeParser::RefuseSqlConstraint(std::size_t ahead) const {
  tokens_.source().Fail(
      tokens_.Peek(ahead).span, Reason::kSyntax, "that takes a statement of its own: ",
      tokens_.Is("CHECK", ahead) ? "ALTER COMPONENT Type ADD CONSTRAINT name CHECK (...)"
                                 : "CREATE UNIQUE INDEX name ON Type (fields)");
}

OnDestroy TypeParser::Rule() {
  tokens_.Expect("ON");
  tokens_.Expect("DESTROY");
  if (tokens_.Accept("RESTRICT")) return OnDestroy::kRestrict;
  if (tokens_.Accept("CLEAR")) return OnDestroy::kClear;
  if (tokens_.Accept("CASCADE")) return OnDestroy::kCascade;
  tokens_.Unexpected("RESTRICT, CLEAR or CASCADE", {"RESTRICT", "CLEAR", "CASCADE"});
}

ast::Member TypeParser::Member() {
  ast::Member member;
  // A component may be called Optional or Auto.
  if (tokens_.IsName(1) && tokens_.Accept("OPTIONAL")) {
    member.presence = Presence::kOptional;
  } else if (tokens_.IsName(1) && tokens_.Accept("AUTO")) {
    member.presence = Presence::kAuto;
  }
  member.component = tokens_.ExpectName("a component");
  if (!tokens_.Is("{")) return member;
  if (member.presence != Presence::kAuto) {
    tokens_.source().Fail(tokens_.Peek().span, Reason::kSyntax,
                          "only an AUTO component takes an initializer");
  }
  member.initializer.begin = tokens_.Take().span.end;
  const auto used_before = std::ssize(query_.parameters());
  query_.FieldValues();
  member.parameters.assign(query_.parameters().begin() + used_before, query_.parameters().end());
  member.initializer.end = tokens_.Peek().span.begin;
  tokens_.Expect("}");
  return member;
}

Storage TypeParser::StorageName() {
  if (tokens_.Accept("TABLE")) return Storage::kTable;
  if (tokens_.Accept("SPARSE")) return Storage::kSparse;
  if (tokens_.Accept("INDEXED")) return Storage::kIndexed;
  tokens_.Unexpected("table, sparse or indexed", {"table", "sparse", "indexed"});
}

// A field may be named `if`, so these also check the second word.

bool TypeParser::IfNotExists() {
  if (!tokens_.Is("IF") || !tokens_.Is("NOT", 1)) return false;
  for (const char* word : {"IF", "NOT", "EXISTS"}) tokens_.Expect(word);
  return true;
}

bool TypeParser::IfExists() {
  return tokens_.Is("EXISTS", 1) && tokens_.Accept("IF") && tokens_.Accept("EXISTS");
}

bool TypeParser::Redeclaration(ast::Redeclare& redeclare) {
  using enum ast::Redeclare::Action;
  const auto take = [&](ast::Redeclare::Action action) {
    tokens_.Take();
    tokens_.Take();
    redeclare.action = action;
  };
  const bool constraint = tokens_.Is("CONSTRAINT", 1) && tokens_.IsName(2);
  if (tokens_.Is("RENAME") && tokens_.Is("TO", 1) && tokens_.IsName(2) && !tokens_.IsName(3)) {
    take(kRename);
    redeclare.subject = tokens_.ExpectName("a name");
  } else if (tokens_.Is("ADD") && constraint && (tokens_.Is("CHECK", 3) || tokens_.Is("NOT", 3))) {
    take(kAddCheck);
    Check(redeclare);
  } else if (tokens_.Is("ADD") &&
             (tokens_.Is("CHECK", 1) || (constraint && tokens_.Is("CHECK", 2))) &&
             tokens_.Is("(", constraint ? 3 : 2)) {
    tokens_.source().Fail(tokens_.Peek(1).span, Reason::kSyntax,
                          "a CHECK needs a name, as in ADD CONSTRAINT positive CHECK (...)");
  } else if (tokens_.Is("ADD") && constraint &&
             (tokens_.Is("UNIQUE", 3) || tokens_.Is("PRIMARY", 3))) {
    RefuseSqlConstraint(3);
  } else if (tokens_.Is("DROP") && constraint) {
    take(kDropCheck);
    redeclare.if_needed = IfExists();
    redeclare.subject = tokens_.ExpectName("a constraint");
  } else if (redeclare.object == ast::Object::kEvent && tokens_.Accept("KEEP")) {
    redeclare.action = kKeep;
    redeclare.keep = query_.Expression();
  } else if (!tokens_.Accept("SET")) {
    return false;
  } else if (tokens_.Accept("STORAGE")) {
    redeclare.action = kStorage;
    redeclare.storage = StorageName();
  } else if (tokens_.Is("TRACKED") || tokens_.Is("UNTRACKED")) {
    redeclare.action = tokens_.Is("TRACKED") ? kTrack : kUntrack;
    tokens_.Take();
  } else {
    tokens_.Unexpected("STORAGE, TRACKED or UNTRACKED", {"STORAGE", "TRACKED", "UNTRACKED"});
  }
  return true;
}

void TypeParser::Check(ast::Redeclare& redeclare) {
  redeclare.if_needed = IfNotExists();
  redeclare.subject = tokens_.ExpectName("a name for the constraint");
  tokens_.Expect("CHECK");
  tokens_.Expect("(");
  const std::uint32_t begin = tokens_.Peek().span.begin;
  query_.Expression();
  redeclare.condition = tokens_.Since(begin);
  redeclare.parameters = query_.parameters();
  tokens_.Expect(")");
}

ast::CreateIndex TypeParser::CreateIndex(bool unique) {
  ast::CreateIndex create;
  create.unique = unique;
  create.if_not_exists = IfNotExists();
  if (tokens_.Is("ON") && tokens_.Is("(", 2)) tokens_.Unexpected("a name for the index");
  create.name = tokens_.ExpectName("a name for the index");
  tokens_.Expect("ON");
  create.component = tokens_.ExpectName("a component");
  tokens_.Expect("(");
  do {
    create.fields.push_back(tokens_.ExpectFieldName());
  } while (tokens_.Accept(","));
  tokens_.Expect(")");
  return create;
}

std::variant<ast::AlterType, ast::Redeclare> TypeParser::Alter(ast::Object object) {
  using Action = ast::AlterType::Action;
  ast::AlterType alter;
  alter.object = object;
  alter.name = tokens_.ExpectName("a name");
  if (ast::Redeclare redeclare{object, alter.name}; Redeclaration(redeclare)) return redeclare;
  if (tokens_.Accept("ADD")) {
    alter.if_needed = IfNotExists();
    alter.field = Field();
  } else if (tokens_.Accept("CHANGE")) {
    alter.action = Action::kChange;
    alter.field = Field();
  } else if (tokens_.Accept("DROP")) {
    alter.action = Action::kDrop;
    alter.if_needed = IfExists();
    alter.field.name = tokens_.ExpectFieldName();
  } else if (tokens_.Accept("RENAME")) {
    alter.action = Action::kRename;
    alter.field.name = tokens_.ExpectFieldName();
    tokens_.Expect("TO");
    alter.new_name = tokens_.ExpectFieldName();
  } else {
    tokens_.Unexpected("ADD, DROP, RENAME, CHANGE or SET",
                       {"ADD", "DROP", "RENAME", "CHANGE", "SET"});
  }
  return alter;
}

ast::AlterKind TypeParser::AlterKind() {
  ast::AlterKind alter;
  alter.name = tokens_.ExpectName("a name");
  alter.drops = tokens_.Accept("DROP");
  if (alter.drops) {
    alter.member.component = tokens_.ExpectName("a component");
  } else if (tokens_.Accept("ADD")) {
    alter.member = Member();
  } else {
    tokens_.Unexpected("ADD or DROP", {"ADD", "DROP"});
  }
  return alter;
}

}  // namespace orrery::internal
