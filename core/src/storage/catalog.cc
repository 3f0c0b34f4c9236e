#include "storage/catalog.h"

#include <algorithm>
#include <cstring>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

const char* NounFor(TypeRole role) {
  return role == TypeRole::kResource ? "resource"
         : role == TypeRole::kEvent  ? "event"
                                     : "component";
}

void StoreDefaults(const Layout& layout, std::byte* at) {
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    if (!field.default_value.is_null()) {
      StoreValue(field.type, field.default_value, at + layout.offsets[i], field.name);
      continue;
    }
    WithScalar(field.type.scalar, [&]<class T>() {
      std::fill_n(reinterpret_cast<T*>(at + layout.offsets[i]), field.type.elements(), T());
    });
  }
}

std::vector<ComponentType::RefSlot> RefSlotsOf(const Layout& layout) {
  std::vector<ComponentType::RefSlot> slots;
  for (std::uint32_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    for (std::uint32_t n = 0; field.reference.has_value() && n < field.type.elements(); ++n) {
      slots.push_back({layout.offsets[i] + n * std::uint32_t{sizeof(Entity)}, i});
    }
  }
  return slots;
}

ComponentType TypeWith(Layout layout) {
  ComponentType type;
  type.references = RefSlotsOf(layout);
  for (const IndexDeclaration& index : layout.schema.indexes) type.keys.emplace_back(layout, index);
  type.layout = std::make_shared<const Layout>(std::move(layout));
  return type;
}

bool NameBefore(const ComponentType* a, const ComponentType* b) { return a->name() < b->name(); }

void CheckResource(const ComponentType& type) {
  if (type.options() != ComponentOptions() || type.is_kind()) {
    Fail(Reason::kInvalidValue, type.name(),
         " is a resource, so it can't have a storage, options or members");
  }
  if (!type.keys.empty() || !type.schema().checks.empty())
    Fail(Reason::kInvalidValue, type.name(),
         " is a resource, so it can't have an index or a CHECK");
  for (const ComponentType::RefSlot slot : type.references) {
    if (type.FieldOf(slot).reference->acyclic) {
      Fail(Reason::kInvalidValue, type.name(), ".", type.FieldOf(slot).name,
           " can't be ACYCLIC, since nothing refers to a resource");
    }
    if (type.FieldOf(slot).reference->on_destroy != OnDestroy::kCascade) continue;
    Fail(Reason::kInvalidValue, type.name(), ".", type.FieldOf(slot).name,
         " can't CASCADE, since a resource can't be destroyed; use CLEAR or RESTRICT");
  }
}

}  // namespace

const ComponentType::Member* ComponentType::MemberFor(const ComponentType& type) const {
  for (const Member& member : members) {
    if (member.id == type.id || member.id == type.family) return &member;
  }
  return nullptr;
}

void ComponentType::Succeed(const ComponentType& old) {
  id = old.id;
  version = old.version;
  set_role(old.role());
  members = old.members;
}

ComponentType MakeType(Schema schema) {
  ComponentType type = TypeWith(MakeLayout(std::move(schema)));
  type.prototype = Page::Blank(type.layout);
  StoreDefaults(*type.layout, type.prototype.data());
  for (const Field& field : type.schema().fields)
    type.default_text_bytes += TextBytes(field.default_value);
  return type;
}

ComponentType MakeBoundType(Schema schema, const Layout& cpp) {
  const auto mismatch = [&](const auto&... why) {
    Fail(Reason::kSchemaMismatch, "the struct ", cpp.schema.name, " doesn't match the world's ",
         schema.name, ": ", why...);
  };
  NormalizeSchema(schema);
  ExpectPromises(schema, cpp.schema);
  if (schema.options.storage != Storage::kTable && cpp.lifecycle != nullptr &&
      cpp.construct == nullptr) {
    Fail(Reason::kInvalidRequest, schema.name,
         " needs a default constructor to be sparse or indexed");
  }
  if (cpp.size > kMaxComponentBytes) {
    Fail(Reason::kLimitExceeded, schema.name, " is larger than ", FormatBytes(kMaxComponentBytes));
  }
  Layout layout = cpp;
  layout.schema = schema;
  layout.offsets.clear();
  for (const Field& field : cpp.schema.fields) {
    if (!layout.FindField(field.name)) mismatch("the world has no field ", field.name);
  }
  for (const Field& field : schema.fields) {
    const auto member = cpp.FindField(field.name);
    if (!member.has_value()) mismatch("the struct lacks the field ", field.name);
    if (const FieldType type = cpp.schema.fields[*member].type; type != field.type) {
      mismatch(field.name, " is ", field.type.ToString(), " in the world and ", type.ToString(),
               " in the struct");
    }
    layout.offsets.push_back(cpp.offsets[*member]);
  }
  ComponentType type = TypeWith(std::move(layout));
  type.bound = &cpp;
  if (cpp.construct != nullptr) {
    type.prototype = Page::ForRows(type.layout, 1);
    type.prototype.ConstructIn(*type.layout, 0);
    StoreDefaults(*type.layout, type.prototype.data());
  }
  return type;
}

ComponentType MakeBinding(const ComponentType& old, const Layout& cpp) {
  if (old.bound != nullptr) RefuseNamesake(*old.bound, cpp);
  if (cpp.local) {
    Fail(Reason::kSchemaMismatch, "the world's ", old.name(),
         " is not this C++ type, which lacks ORRERY_COMPONENT");
  }
  ComponentType type = MakeBoundType(old.schema(), cpp);
  type.Succeed(old);
  return type;
}

ComponentType MakeRedeclared(const ComponentType& old, Schema schema) {
  ComponentType type = old.bound != nullptr ? MakeBoundType(std::move(schema), *old.bound)
                                            : MakeType(std::move(schema));
  type.Succeed(old);
  return type;
}

ComponentType MakeIsotope(const ComponentType& family, Discriminant discriminant) {
  Spend(256 * (1 + family.schema().fields.size()) + family.default_text_bytes);
  Layout layout = *family.layout;
  layout.schema.name = IsotopeName(family.name(), discriminant);

  ComponentType isotope = family;
  isotope.layout = std::make_shared<const Layout>(std::move(layout));
  isotope.family = family.id;
  isotope.discriminant = discriminant;
  return isotope;
}

void ExpectPromises(const Schema& actual, const Schema& declared) {
  const auto expect = [&](bool holds, const auto&... what) {
    if (!holds)
      Fail(Reason::kSchemaMismatch, "unlike the struct, the world's ", actual.name, what...);
  };
  expect(actual.options.tracked || !declared.options.tracked, " is not TRACKED");
  expect(actual.options.finalizer || !declared.options.finalizer, " is not a FINALIZER");
  expect(actual.options.isotope || !declared.options.isotope, " is not an ISOTOPE");
  for (const Field& wanted : declared.fields) {
    for (std::size_t i = 0; wanted.reference.has_value() && i < actual.fields.size(); ++i) {
      const Field& field = actual.fields[i];
      if (field.name != wanted.name) continue;
      expect(field.reference.has_value(), ".", field.name, " is not a ref");
      expect(field.reference->kind == wanted.reference->kind &&
                 field.reference->on_destroy == wanted.reference->on_destroy,
             ".", field.name, " has another kind or ON DESTROY");
      expect(field.reference->acyclic || !wanted.reference->acyclic, ".", field.name,
             " is not ACYCLIC");
    }
  }
  for (const IndexDeclaration& wanted : declared.indexes)
    expect(std::ranges::count(actual.indexes, wanted) > 0, " has no such index as ",
           Excerpt(wanted.name));
  for (const CheckDeclaration& wanted : declared.checks)
    expect(std::ranges::count(actual.checks, wanted) > 0, " has no such constraint as ",
           Excerpt(wanted.name));
  if (!declared.members.has_value()) return;
  expect(actual.members.has_value(), " is not a kind");
  for (const KindMember& wanted : *declared.members) {
    const auto keeps = [&](const KindMember& member) {
      return member.component == wanted.component &&
             (member.presence != Presence::kOptional || wanted.presence == Presence::kOptional);
    };
    expect(std::any_of(actual.members->begin(), actual.members->end(), keeps),
           wanted.presence == Presence::kOptional ? " can't have " : " need not have ",
           Excerpt(wanted.component));
  }
}

std::string WithArticle(std::string_view noun) { return Cat(noun == "event" ? "an " : "a ", noun); }

void ExpectNoFamily(const ComponentType& type) {
  if (!type.is_family()) return;
  Fail(Reason::kInvalidRequest, type.name(), " has isotopes, so say which one, as in ",
       IsotopeName(type.name(), 0));
}

Catalog::Catalog() : types_(1) {
  // Give Terminating no prototype, so that an empty world allocates no pages.
  ComponentType terminating;
  terminating.layout = std::make_shared<const Layout>(MakeLayout({"Terminating"}));
  Add(std::move(terminating));
}

const std::map<Discriminant, ComponentId>& Catalog::IsotopesOf(ComponentId family) const {
  static const auto* const none = new std::map<Discriminant, ComponentId>();
  const auto found = isotopes_.find(family);
  return found == isotopes_.end() ? *none : found->second;
}

const ComponentType* Catalog::FindIsotope(ComponentId family, Discriminant discriminant) const {
  const auto& isotopes = IsotopesOf(family);
  const auto found = isotopes.find(discriminant);
  return found == isotopes.end() ? nullptr : &(*this)[found->second];
}

std::vector<ComponentId> Catalog::Expand(const ComponentType& type) const {
  if (!type.is_family()) return {type.id};
  std::vector<ComponentId> ids;
  for (const auto& isotope : IsotopesOf(type.id)) ids.push_back(isotope.second);
  return ids;
}

ComponentInfo Catalog::InfoOf(const ComponentType& type) const {
  Spend(256 * (1 + type.schema().fields.size()) + type.default_text_bytes);
  return {type.id, type.schema(), type.version, IsotopesOf(type.id)};
}

std::optional<std::pair<ComponentKey, Discriminant>> Catalog::Split(const ComponentKey& key) const {
  if (key.isotope.has_value()) {
    return {{{.type = key.type, .may_be_unknown = key.may_be_unknown}, *key.isotope}};
  }
  if (key.type != nullptr || key.id != ComponentId::kNone) return std::nullopt;
  const auto [name, discriminant] = SplitIsotope(key.name);
  if (!discriminant.has_value()) return std::nullopt;
  // An ordinary type may have such a name.
  const ComponentType* namesake = Find(key.name);
  if (namesake != nullptr && namesake->family == ComponentId::kNone) return std::nullopt;
  return {{{.name = std::string(name), .may_be_unknown = key.may_be_unknown}, *discriminant}};
}

const ComponentType& Catalog::Named(std::string_view name, TypeRole role) const {
  const ComponentType* type = Resolve({.name = std::string(name)}, role);
  if (type == nullptr) Fail(Reason::kUnknownComponent, "no entity has ever had ", Excerpt(name));
  return *type;
}

const ComponentType* Catalog::Find(std::string_view name) const {
  const auto found = by_name_.find(ForAbseil(name));
  return found == by_name_.end() ? nullptr : found->second;
}

const ComponentType* Catalog::Lookup(const ComponentKey& key, TypeRole role) const {
  const char* noun = NounFor(role);
  const ComponentType* type = nullptr;
  std::string_view name = key.name;
  if (key.type != nullptr) {
    type = FindBound(key.type->key);
    if (type != nullptr && !type->dropped) return type;
    name = key.type->schema.name;
  } else if (key.id != ComponentId::kNone || name.empty()) {
    const auto index = static_cast<std::size_t>(key.id);
    if (index == 0 || index >= types_.size()) {
      Fail(Reason::kUnknownComponent, "no ", noun, " has the id ", index);
    }
    type = types_[index].get();
    if (!type->dropped) return type;
    name = {};
  }
  if (const ComponentType* named = Find(name)) {
    if (key.type != nullptr && named->bound != nullptr) RefuseNamesake(*named->bound, *key.type);
    return named;
  }
  if (type != nullptr) Fail(Reason::kUnknownComponent, noun, " ", type->name(), " was dropped");
  if (key.may_be_unknown) return nullptr;
  std::vector<std::string_view> names;
  for (const auto& entry : by_name_) names.push_back(entry.first);
  Fail(Reason::kUnknownComponent, "no ", noun, " named ", Excerpt(name), Suggest(name, names));
}

const ComponentType* Catalog::Resolve(const ComponentKey& key, TypeRole role) const {
  if (key.type != nullptr && !key.isotope.has_value()) {
    const ComponentType* bound = FindBound(key.type->key);
    if (bound != nullptr && !bound->dropped && bound->role() == role) return bound;
  }
  if (const auto isotope = Split(key)) {
    const ComponentType* family = Lookup(isotope->first, role);
    if (family == nullptr) return nullptr;
    if (!family->is_family() || role == TypeRole::kResource || role == TypeRole::kEvent) {
      Fail(Reason::kInvalidRequest, family->name(), " is not an ISOTOPE component, so there is no ",
           Excerpt(key.Spelling()));
    }
    return FindIsotope(family->id, isotope->second);
  }
  const ComponentType* type = Lookup(key, role);
  if (type != nullptr && role != TypeRole::kAny && type->role() != role) {
    Fail(Reason::kInvalidRequest, type->name(), " is ", WithArticle(type->noun()), ", not ",
         WithArticle(NounFor(role)));
  }
  return type;
}

std::vector<const ComponentType*> Catalog::Sorted() const {
  std::vector<const ComponentType*> types;
  for (const auto& entry : by_name_) types.push_back(entry.second);
  std::sort(types.begin(), types.end(), NameBefore);
  return types;
}

const ComponentType* Catalog::OwnerOfIndex(const std::string& name) const {
  const auto found = index_owners_.find(name);
  return found == index_owners_.end() ? nullptr : &(*this)[found->second];
}

void Catalog::ExpectFreeName(const ComponentType& type) const {
  if (const ComponentType* other = Find(type.name())) {
    Fail(Reason::kAlreadyExists, "there is already ", WithArticle(other->noun()), " named ",
         type.name());
  }
  const auto clashes = [](const ComponentType& family, const ComponentType& other) {
    const auto [stem, discriminant] = SplitIsotope(other.name());
    if (!family.is_family() || other.family == family.id || !discriminant || stem != family.name())
      return;
    Fail(Reason::kAlreadyExists, "the name ", other.name(), " belongs to an isotope of ", stem);
  };
  if (const ComponentType* family = Find(SplitIsotope(type.name()).first)) clashes(*family, type);
  if (type.is_family()) {
    Spend(16 * named_as_isotopes_.size());
    for (const ComponentType* other : named_as_isotopes_) clashes(type, *other);
  }
}

const ComponentType& Catalog::Add(ComponentType type) {
  type.id = static_cast<ComponentId>(types_.size());
  ExpectFreeName(type);
  // Terminating and id 0 don't count.
  if (types_.size() > kMaxComponentTypes + 1) {
    Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxComponentTypes,
         " component types and resources, counting isotopes and dropped ones");
  }
  types_.emplace_back();
  return Replace(std::move(type));
}

void Catalog::AddDropped(std::string name) {
  dropped_names_.insert(name);
  Layout layout;
  layout.schema.name = std::move(name);
  ComponentType type;
  type.id = static_cast<ComponentId>(types_.size());
  type.dropped = true;
  type.layout = std::make_shared<const Layout>(std::move(layout));
  types_.push_back(std::make_shared<const ComponentType>(std::move(type)));
}

void Catalog::Unlist(const ComponentType* type) noexcept {
  for (auto* list :
       {&with_side_storage_, &referrers_, &kinds_, &declaring_refs_, &named_as_isotopes_}) {
    const auto found = std::lower_bound(list->begin(), list->end(), type, NameBefore);
    if (found != list->end() && *found == type) list->erase(found);
  }
}

void Catalog::Truncate(std::size_t size) noexcept {
  for (; types_.size() > size; types_.pop_back()) {
    const ComponentType* type = types_.back().get();
    if (type == nullptr) continue;
    by_name_.erase(type->name());
    Unlist(type);
    if (const auto family = isotopes_.find(type->family); family != isotopes_.end()) {
      family->second.erase(type->discriminant);
    }
  }
}

void Catalog::ListIndexes(const ComponentType* old, const ComponentType& fresh) {
  if (fresh.family != ComponentId::kNone) return;
  for (std::size_t i = 0; old != nullptr && i < old->keys.size(); ++i)
    index_owners_.erase(old->schema().indexes[i].name);
  for (std::size_t i = 0; !fresh.dropped && i < fresh.keys.size(); ++i) {
    const std::string& name = fresh.schema().indexes[i].name;
    const auto [owner, added] = index_owners_.emplace(name, fresh.id);
    if (added) continue;
    Fail(Reason::kAlreadyExists, "there is already an index named ", name, ", on ",
         (*this)[owner->second].name());
  }
}

const ComponentType& Catalog::Replace(ComponentType type) {
  if (type.resource) CheckResource(type);
  if (const auto& old = Share(type.id); old != nullptr && old->name() != type.name()) {
    ExpectFreeName(type);
    by_name_.erase(old->name());
  }
  const auto fresh = std::make_shared<const ComponentType>(std::move(type));
  const auto old = std::exchange(types_[static_cast<std::size_t>(fresh->id)], fresh);
  if (old != nullptr) {
    Unlist(old.get());
    replacement_ = fresh;
  }
  ListIndexes(old.get(), *fresh);
  tracks_ |= fresh->options().tracked;
  const auto enlist = [&](auto& list) {
    list.insert(std::lower_bound(list.begin(), list.end(), fresh.get(), NameBefore), fresh.get());
  };
  if (fresh->family == ComponentId::kNone && !fresh->dropped) {
    if (fresh->is_kind()) enlist(kinds_);
    if (SplitIsotope(fresh->name()).second) enlist(named_as_isotopes_);
    if (!fresh->references.empty()) enlist(declaring_refs_);
  }
  if (fresh->has_side_storage() && !fresh->is_family() && !fresh->dropped) {
    enlist(with_side_storage_);
    if (!fresh->references.empty()) enlist(referrers_);
  }
  if (fresh->dropped) {
    isotopes_.erase(fresh->id);
    by_name_.erase(fresh->name());
    dropped_names_.insert(fresh->name());
  } else {
    by_name_[fresh->name()] = fresh.get();
  }
  if (fresh->family != ComponentId::kNone) {
    if (!fresh->dropped) isotopes_[fresh->family][fresh->discriminant] = fresh->id;
  } else if (fresh->bound != nullptr) {
    bound_[fresh->bound->key] = fresh.get();
  }

  return *fresh;
}

const Routine& Catalog::Callable(std::string_view name) const {
  if (const Routine* procedure = procedures_.Find(name)) return *procedure;
  if (const Routine* query = queries_.Find(name)) return *query;
  if (functions_.Find(name) != nullptr) {
    Fail(Reason::kInvalidStatement, name, " is a function; use it in an expression, as in SELECT ",
         name, "(...)");
  }
  std::vector<std::string_view> names;
  for (const Routines* routines : {&procedures_, &queries_}) {
    for (const auto& entry : routines->all()) names.push_back(entry.second->info.name);
  }
  Fail(Reason::kInvalidStatement,
       queries_.all().empty() ? "no procedure named " : "no procedure or query named ",
       Excerpt(name), Suggest(name, names));
}

}  // namespace orrery::internal
