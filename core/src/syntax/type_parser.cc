#include "syntax/type_parser.h"

#include <utility>

#include "orrery/internal/text.h"

namespace orrery::internal {

ast::CreateType TypeParser::Create(ast::Object object) {
  ast::CreateType create;
  create.object = object;
  create.if_not_exists = tokens_.Is("NOT", 1) && tokens_.Accept("IF") && tokens_.Accept("NOT");
  if (create.if_not_exists) tokens_.Expect("EXISTS");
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
  return create;
}

void TypeParser::Options(ComponentOptions& options) {
  const auto flag = [&](std::string_view word, bool& set) {
    return !set && (set = tokens_.Accept(word));
  };
  for (bool has_storage = false; tokens_.IsName();) {
    if (flag("STORAGE", has_storage)) {
      if (tokens_.Accept("SPARSE")) {
        options.storage = Storage::kSparse;
      } else if (tokens_.Accept("INDEXED")) {
        options.storage = Storage::kIndexed;
      } else if (!tokens_.Accept("TABLE")) {
        tokens_.Unexpected("table, sparse or indexed", {"table", "sparse", "indexed"});
      }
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
        "; there are bool, i8 to i64, u8 to u64, f32, f64, string, bytes, entity, ref, "
        "and arrays such as f32[3]");
  }
  field.type = *parsed;
  if (tokens_.Is("ON")) {
    if (!field.reference.has_value()) {
      tokens_.source().Fail(tokens_.Peek().span, Reason::kSyntax, "only a ref takes ON DESTROY");
    }
    field.reference->on_destroy = Rule();
  }
  if (tokens_.Accept("=")) field.default_value = query_.Expression();
  return field;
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

ast::AlterType TypeParser::Alter(ast::Object object) {
  using Action = ast::AlterType::Action;
  ast::AlterType alter;
  alter.object = object;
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
