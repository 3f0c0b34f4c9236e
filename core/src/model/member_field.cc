#include "orrery/internal/member_field.h"

#include "absl/strings/str_replace.h"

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

// The one column of a script's only SELECT.
template <class T>
std::vector<T> Select(const std::string& script, const Parameters& parameters,
                      const WorldCalls& world) {
  std::vector<T> values;
  OrThrow(world.query(script, parameters, [&](std::size_t /*statement*/, const Table& part) {
    const std::span<const T> some = part.columns.at(0).Values<T>();
    values.insert(values.end(), some.begin(), some.end());
    return absl::OkStatus();
  }));
  return values;
}

// Returns `select(members)`. If that fails on a component that the world has not seen, retries
// without the members of such components.
template <class F>
auto WithKnown(MemberFields members, const WorldCalls& world, F select) {
  auto all = Catch([&] { return select(members); });
  if (ReasonOf(all.status()) != Reason::kUnknownComponent) return OrThrow(std::move(all));
  std::vector<const MemberField*> known;
  for (const MemberField* member : members) {
    const absl::Status status =
        Catch([&] {
          return Select<Entity>(
              Cat("SELECT id WITH ", QuoteName(member->type.schema.name), " LIMIT 0"), {}, world);
        }).status();
    // Unlike a statement, a typed call fails only for a component that was dropped.
    OrThrow(ReasonOf(status) == Reason::kUnknownComponent ? world.count(member->with()) : status);
    if (status.ok()) known.push_back(member);
  }
  return select(known);
}

// Fails unless `$entity` is alive.
template <class T>
std::vector<T> SelectAround(Entity entity, const std::string& select, Parameters parameters,
                            const WorldCalls& world) {
  parameters["entity"] = entity;
  auto values = Catch(
      [&] { return Select<T>("REQUIRE $entity->id IS NOT NULL; " + select, parameters, world); });
  if (ReasonOf(values.status()) == Reason::kRequireFailed)
    Fail(Reason::kEntityNotFound, entity ? "entity " + entity.ToString() + " is not alive"
                                         : "the null handle names no entity");
  return OrThrow(std::move(values));
}

// `$0` in `select` stands for the refs. If the world knows none of them, this selects nothing.
template <class T>
std::vector<T> SelectAlong(Entity entity, MemberFields refs, const char* select,
                           const WorldCalls& world) {
  return WithKnown(refs, world, [&](MemberFields known) {
    return SelectAround<T>(
        entity, known.empty() ? "" : absl::StrReplaceAll(select, {{"$0", PathsOf(known)}}), {},
        world);
  });
}

std::vector<Entity> SelectWithKey(MemberFields fields, const void* const* values, const char* limit,
                                  const WorldCalls& world) {
  std::string select = "SELECT id";
  Parameters parameters;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string name = Cat("key", i);
    select += Cat(i == 0 ? " WHERE " : " AND ", PathOf(*fields[i]), " = $", name);
    parameters[name] =
        LoadValue(DeclarationOf(*fields[i]).type, static_cast<const std::byte*>(values[i]));
  }
  return WithKnown(fields, world, [&](MemberFields known) {
    return known.size() < fields.size() ? std::vector<Entity>()
                                        : Select<Entity>(select + limit, parameters, world);
  });
}

}  // namespace

absl::StatusOr<std::vector<Entity>> SelectByKey(MemberFields fields, const void* const* values,
                                                const WorldCalls& world) {
  return Catch([&] { return SelectWithKey(fields, values, "", world); });
}

absl::StatusOr<Entity> SelectOneByKey(MemberFields fields, const void* const* values,
                                      const WorldCalls& world) {
  return Catch([&] {
    const std::vector<Entity> found = SelectWithKey(fields, values, " LIMIT 2", world);
    if (found.size() < 2) return found.empty() ? Entity() : found[0];
    Fail(Reason::kInvalidValue, "entities ", found[0].ToString(), " and ", found[1].ToString(),
         " both have that key in ", PathsOf(fields), "; use LookUpAll");
  });
}

absl::StatusOr<std::vector<Entity>> SelectDescendants(Entity entity, MemberFields refs,
                                                      const WorldCalls& world) {
  return Catch([&] {
    return SelectAlong<Entity>(entity, refs, "SELECT id WHERE id IN descendants($entity, $0)",
                               world);
  });
}

absl::StatusOr<std::vector<Entity>> SelectAncestors(Entity entity, MemberFields refs,
                                                    const WorldCalls& world) {
  return Catch([&] {
    return SelectAlong<Entity>(
        entity, refs, "SELECT id WHERE id IN ancestors($entity, $0) ORDER BY depth($0) DESC",
        world);
  });
}

absl::StatusOr<std::uint32_t> SelectDepth(Entity entity, MemberFields refs,
                                          const WorldCalls& world) {
  return Catch([&] {
    const std::vector<std::int64_t> depth =
        SelectAlong<std::int64_t>(entity, refs, "SELECT depth($0) WHERE id = $entity", world);
    return static_cast<std::uint32_t>(depth.empty() ? 0 : depth[0]);
  });
}

absl::StatusOr<std::vector<Entity>> SelectReachable(Entity entity, MemberFields ends,
                                                    std::optional<std::uint64_t> hops,
                                                    const WorldCalls& world) {
  return Catch([&] {
    return WithKnown(ends, world, [&](MemberFields known) {
      return SelectAround<Entity>(
          entity,
          known.size() < ends.size()
              ? "SELECT $entity"
              : Cat("SELECT id WHERE id IN reachable($entity, ", PathsOf(ends), ", $hops)"),
          {{"hops", hops.has_value() ? Value(*hops) : Value()}}, world);
    });
  });
}

}  // namespace orrery::internal
