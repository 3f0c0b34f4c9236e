#include "orrery/internal/member_field.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

const Field& DeclarationOf(const MemberField& member) {
  const Layout& layout = member.type;
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    if (layout.offsets[i] == member.offset &&
        SizeOf(field.type.scalar) * field.type.elements() == member.size)
      return field;
  }
  Fail(Reason::kUnknownField, "that member of ", layout.schema.name,
       " is not one field: it is a struct, or ORRERY_COMPONENT doesn't list it");
}

std::string PathOf(const MemberField& member) {
  return Cat(QuoteName(member.type.schema.name), ".", QuoteFieldName(DeclarationOf(member).name));
}

std::string PathsOf(MemberFields members) {
  std::string list;
  for (const MemberField* member : members) list += Cat(list.empty() ? "" : ", ", PathOf(*member));
  return list;
}

// The one column of a script's only SELECT, or nothing if it names a component that is unknown.
template <class T>
std::optional<std::vector<T>> Select(const std::string& script, const Parameters& parameters,
                                     QueryCall query) {
  std::vector<T> values;
  const absl::Status status =
      query(script, parameters, [&](std::size_t /*statement*/, const Table& part) {
        const std::span<const T> some = part.columns.at(0).Values<T>();
        values.insert(values.end(), some.begin(), some.end());
        return absl::OkStatus();
      });
  if (ReasonOf(status) == Reason::kUnknownComponent) return std::nullopt;
  OrThrow(status);
  return values;
}

// The same for a SELECT about `$entity`, which must be alive.
template <class T>
std::vector<T> SelectAround(Entity entity, const std::string& select, Parameters parameters,
                            std::vector<T> if_unknown, QueryCall query) {
  parameters["entity"] = entity;
  auto values = Catch(
      [&] { return Select<T>("REQUIRE $entity->id IS NOT NULL; " + select, parameters, query); });
  if (ReasonOf(values.status()) == Reason::kRequireFailed)
    Fail(Reason::kEntityNotFound, entity ? "entity " + entity.ToString() + " is not alive"
                                         : "the null handle names no entity");
  return OrThrow(std::move(values)).value_or(std::move(if_unknown));
}

std::vector<Entity> SelectWithKey(MemberFields fields, const void* const* values, const char* limit,
                                  QueryCall query) {
  std::string select = "SELECT id";
  Parameters parameters;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string name = Cat("key", i);
    select += Cat(i == 0 ? " WHERE " : " AND ", PathOf(*fields[i]), " = $", name);
    parameters[name] =
        LoadValue(DeclarationOf(*fields[i]).type, static_cast<const std::byte*>(values[i]));
  }
  return Select<Entity>(select + limit, parameters, query).value_or(std::vector<Entity>());
}

}  // namespace

absl::StatusOr<std::vector<Entity>> SelectByKey(MemberFields fields, const void* const* values,
                                                QueryCall query) {
  return Catch([&] { return SelectWithKey(fields, values, "", query); });
}

absl::StatusOr<Entity> SelectOneByKey(MemberFields fields, const void* const* values,
                                      QueryCall query) {
  return Catch([&] {
    const std::vector<Entity> found = SelectWithKey(fields, values, " LIMIT 2", query);
    if (found.size() < 2) return found.empty() ? Entity() : found[0];
    Fail(Reason::kInvalidValue, "entities ", found[0].ToString(), " and ", found[1].ToString(),
         " both have that key in ", PathsOf(fields), "; use LookUpAll");
  });
}

absl::StatusOr<std::vector<Entity>> SelectDescendants(Entity entity, MemberFields refs,
                                                      QueryCall query) {
  return Catch([&] {
    return SelectAround<Entity>(
        entity, Cat("SELECT id WHERE id IN descendants($entity, ", PathsOf(refs), ")"), {}, {},
        query);
  });
}

absl::StatusOr<std::vector<Entity>> SelectAncestors(Entity entity, MemberFields refs,
                                                    QueryCall query) {
  return Catch([&] {
    const std::string paths = PathsOf(refs);
    return SelectAround<Entity>(entity,
                                Cat("SELECT id WHERE id IN ancestors($entity, ", paths,
                                    ") ORDER BY depth(", paths, ") DESC"),
                                {}, {}, query);
  });
}

absl::StatusOr<std::uint32_t> SelectDepth(Entity entity, MemberFields refs, QueryCall query) {
  return Catch([&] {
    const std::string select = Cat("SELECT depth(", PathsOf(refs), ") WHERE id = $entity");
    return static_cast<std::uint32_t>(
        SelectAround<std::int64_t>(entity, select, {}, {0}, query).at(0));
  });
}

absl::StatusOr<std::vector<Entity>> SelectReachable(Entity entity, MemberFields ends,
                                                    std::optional<std::uint64_t> hops,
                                                    QueryCall query) {
  return Catch([&] {
    return SelectAround<Entity>(
        entity, Cat("SELECT id WHERE id IN reachable($entity, ", PathsOf(ends), ", $hops)"),
        {{"hops", hops.has_value() ? Value(*hops) : Value()}}, {entity}, query);
  });
}

}  // namespace orrery::internal
