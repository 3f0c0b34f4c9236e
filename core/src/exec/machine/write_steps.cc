// Steps that change the world.
//
// Once the undo log has a copy of the State, a field without hooks is stored straight into its
// page. Any other value is built in a scratch page, and then written through the transaction.

#include "absl/container/inlined_vector.h"

#include "exec/machine/machine.h"
#include "exec/machine/steps.h"
#include "exec/schema/kinds.h"
#include "exec/statement.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/write/checks.h"
#include "storage/write/emission.h"

namespace orrery::internal::vm::steps {
namespace {

// Sets the null flag of the address register, which tells Close that it is a scratch value.
void OpenScratch(Address at, Machine& m, const ComponentType& type, const std::byte* value) {
  Workspace::Scratch& scratch = m.space().scratches[at->Detail<Opened>().scratch];
  const Layout& layout = *type.layout;
  Spend(layout.size / 8);
  scratch.component = type.id;
  if (!scratch.value || layout.lifecycle != nullptr) scratch.value = Page::ForRows(type.layout, 1);
  scratch.value.CopyIn(layout, 0, value, 1);
  m.registers()[at->to].Set(scratch.value.data(), true);
}

[[noreturn]] void RefuseEntity(const Node& place, Entity entity, const std::string& component,
                               Machine& m) {
  const State& state = m.state();
  Throw(m.source().Pointing(
      place.span,
      !entity ? MakeError(Reason::kEntityNotFound, Cat("can't write ", place.label, " of null"))
      : state.entities.Find(entity) ? state.Lacks(entity, component)
                                    : state.NotAlive(entity)));
}

[[gnu::noinline]] ORRERY_STEP(OpenSlowly) {
  const Opened& opened = at->Detail<Opened>();
  Transaction& transaction = m.BeginWrite(at);
  const State& state = m.state();
  const Entity entity = r[at->a].As<Entity>();
  const Location location = state.entities.Find(entity);
  const ComponentType& named = (*state.catalog)[opened.component];
  const Register& key = r[at->b];
  const ComponentType* type = !opened.keyed ? &named
                              : key.null || !std::in_range<Discriminant>(key.bits)
                                  ? nullptr
                                  : state.catalog->FindIsotope(named.id, key.bits);
  const std::byte* value =
      location && type != nullptr ? state.ValueAt(state.AddressOf(location), type->id) : nullptr;
  if (value == nullptr) {
    RefuseEntity(
        *opened.node, entity,
        opened.keyed ? Cat(named.name(), "[", m.ValueOf(at->b).ToString(), "]") : named.name(), m);
  }
  if (opened.keyed || type->side() || transaction.store().undo.recording() ||
      transaction.Observed(*type)) {
    OpenScratch(at, m, *type, value);
    m.EndWrite();
    return at + 1;
  }
  r[at->to].Set(transaction.store().pages.OwnValue(state.AddressOf(location), type->id));
  m.EndWrite();
  m.pages().Fetch(opened.place, location, state, type->id).writable = true;
  return at + 1;
}

[[gnu::noinline]] void Overwrite(Address at, Entity entity, Machine& m) {
  const Workspace::Scratch& scratch = m.space().scratches[at->Detail<Opened>().scratch];
  const State& state = m.state();
  m.BeginWrite(at).Overwrite(entity, state.Locate(entity), (*state.catalog)[scratch.component],
                             scratch.value.data());
  m.EndWrite();
  m.NoteWrite(entity, MaskOf(scratch.component));
}

template <class T>
ORRERY_STEP(Store) {
  const Register& value = r[at->a];
  std::byte* const field = r[at->to].As<std::byte*>() + at->b;
  if constexpr (!std::is_same_v<T, Entity>) {
    if (value.null) [[unlikely]]
      return NotNull(at, r, m);
  }
  if constexpr (std::is_trivially_copyable_v<T>) {
    *reinterpret_cast<T*>(field) = static_cast<T>(value.As<Computed<T>>());
  } else {
    m.Enter(at);
    Spend(value.As<std::string_view>().size());
    StoreText(ScalarTypeOf<T>(), value.As<std::string_view>(), field);
  }
  return Go(at, r, m);
}

std::byte* ValueOfScratch(std::uint32_t scratch, Machine& m) {
  const Page& value = m.space().scratches[scratch].value;
  return value ? value.data() : TagAddress();
}

void Name(Transaction& transaction, Entity entity, const Register& name, Span span, Machine& m) {
  m.source().At(span, [&] {
    if (!name.null) CheckName("entity", name.As<std::string_view>());
    transaction.SetName(entity, name.null ? "" : name.As<std::string_view>());
  });
}

}  // namespace

ORRERY_STEP(Open) {
  const Location location = m.state().entities.Find(r[at->a].As<Entity>());
  const PageCache::Page* page = m.pages().Find(at->Detail<Opened>().place, location);
  if (page == nullptr || !page->writable) [[unlikely]]
    return OpenSlowly(at, r, m);
  r[at->to].Set(page->Cell(location));
  return Go(at, r, m);
}

ORRERY_STEP(Close) {
  const Opened& opened = at->Detail<Opened>();
  const Entity entity = r[at->a].As<Entity>();
  m.effects().touched += opened.counts ? 1 : 0;
  r[at->to].null ? Overwrite(at, entity, m) : m.NoteWrite(entity, MaskOf(opened.component));
  return Go(at, r, m);
}

ORRERY_STEP(OpenResource) {
  const Opened& opened = at->Detail<Opened>();
  if (const PageCache::Page* page = m.pages().Find(opened.place, {});
      page != nullptr && page->writable) {
    r[at->to].Set(page->data);
    return Go(at, r, m);
  }
  const bool recording = m.BeginWrite(at).store().undo.recording();
  m.EndWrite();
  const ComponentType& type = (*m.state().catalog)[opened.component];
  const Page& value = m.state().resources.at(type.id);
  if (recording || !type.references.empty() || !value.TryOwn()) {
    OpenScratch(at, m, type, value.data());
  } else {
    m.pages().Fetch(opened.place, {}, m.state(), type.id).writable = true;
    r[at->to].Set(value.data());
  }
  return at + 1;
}

ORRERY_STEP(CloseResource) {
  const ComponentId id = at->Detail<Opened>().component;
  m.NoteResourceWrite(MaskOf(id));
  if (r[at->to].null) {
    m.BeginWrite(at).SetResource((*m.state().catalog)[id], r[at->to].As<const std::byte*>());
    m.pages().Forget();
  }
  return Go(at, r, m);
}

ORRERY_STEP(OpenBlank) {
  const ComponentType& type = (*m.state().catalog)[at->Detail<Opened>().component];
  m.Enter(at);
  ExpectRoomForText(type.default_text_bytes);
  OpenScratch(at, m, type, type.prototype.data());
  return Go(at, r, m);
}

Step ForStore(ScalarType scalar) {
  return WithScalar(scalar, []<class T>() -> Step { return Store<T>; });
}

ORRERY_STEP(Rename) {
  const Node& place = at->Detail<Node>();
  const Entity entity = r[at->a].As<Entity>();
  Transaction& transaction = m.BeginWrite(at);
  if (!m.state().entities.Find(entity)) RefuseEntity(place, entity, "", m);
  Name(transaction, entity, r[at->b], place.span, m);
  m.EndWrite();
  m.NoteWrite(entity, kAllComponents);
  m.effects().touched += at->c;
  return at + 1;
}

ORRERY_STEP(Claim) {
  const Node& place = at->Detail<Node>();
  const bool adds = at->c != 0;
  const Entity entity = r[at->a].As<Entity>();
  m.Enter(at);
  Spend(64);
  const ComponentType* type =
      place.op == Node::Op::kName ? nullptr : &(*m.state().catalog)[place.component];
  const bool isotope = type != nullptr && type->family != ComponentId::kNone;
  if (const std::size_t room = m.claims().capacity(); m.claims().size() == room - room / 8)
    ExpectRoomFor(3 * room * sizeof(Machine::Claims::value_type));
  const auto [claim, first] =
      m.claims().try_emplace({entity.bits(), isotope ? type->family : place.component,
                              isotope ? type->discriminant : r[at->to].bits,
                              place.offset + r[at->b].bits * SizeOf(place.scalar)},
                             adds);
  if (first || (adds && claim->second) || !m.state().entities.Find(entity)) return at + 1;
  m.source().Fail(place.span, Reason::kInvalidValue, "this assigns ", place.label, " of entity ",
                  m.state().Describe(entity), " twice; only += and -= add up");
}

ORRERY_STEP(ForgetClaims) {
  m.claims().clear();
  return at + 1;
}

ORRERY_STEP(Spawn) {
  const Change& change = at->Detail<Change>();
  Transaction& transaction = m.BeginWrite(at);
  absl::InlinedVector<std::byte*, 8> values;
  for (const std::uint32_t scratch : change.scratches) values.push_back(ValueOfScratch(scratch, m));
  const Route& route = transaction.routes().ForSpawn(change.added);
  const Entity entity = transaction.Spawn(route, values.data());
  if (!r[at->a].null) Name(transaction, entity, r[at->a], change.name, m);
  if (!route.initializers.empty()) RunInitializers(transaction, route, {&entity, 1});
  m.EndWrite();
  m.NoteWrite(entity, kAllComponents);
  r[at->to].Set(entity);
  ++m.effects().touched;
  if (std::vector<Entity>* spawned = m.effects().spawned) {
    if (spawned->size() == spawned->capacity()) ExpectRoomFor(2 * spawned->size() * sizeof(Entity));
    spawned->push_back(entity);
  }
  return at + 1;
}

ORRERY_STEP(Exchange) {
  const Change& change = at->Detail<Change>();
  const State& state = m.state();
  const Entity entity = r[at->a].As<Entity>();
  const Location location = state.entities.Find(entity);
  if (!location) return at + 1;
  const RowAddress row = state.AddressOf(location);
  absl::InlinedVector<ComponentId, 8> added;
  absl::InlinedVector<ComponentId, 8> removed;
  absl::InlinedVector<std::byte*, 8> values;
  for (std::size_t i = 0; i < change.added.size(); ++i) {
    if (state.ValueAt(row, change.added[i]) != nullptr) continue;
    added.push_back(change.added[i]);
    values.push_back(ValueOfScratch(change.scratches[i], m));
  }
  for (const ComponentId id : change.removed) {
    if (state.ValueAt(row, id) != nullptr) removed.push_back(id);
  }
  if (added.empty() && removed.empty()) return at + 1;
  m.BeginWrite(at).Exchange(entity, removed, added, values.data());
  m.EndWrite();
  m.NoteAnyChange(entity);
  ++m.effects().touched;
  return at + 1;
}

ORRERY_STEP(Destroy) {
  const Entity entity = r[at->a].As<Entity>();
  if (!m.state().entities.Find(entity)) return at + 1;
  Transaction& transaction = m.BeginWrite(at);
  m.NoteWrite(entity, kAllComponents);
  transaction.Destroy(entity);
  m.EndWrite();
  // A finalizer may have kept the entity alive.
  if (m.state().entities.Find(entity)) m.NoteAnyChange(entity);
  ++m.effects().touched;
  return at + 1;
}

ORRERY_STEP(Emit) {
  const Change& change = at->Detail<Change>();
  internal::Emit(m.BeginWrite(at), (*m.state().catalog)[change.added[0]],
                 ValueOfScratch(change.scratches[0], m), 1);
  m.EndWrite();
  m.NoteResourceWrite(MaskOf(change.added[0]));
  return at + 1;
}

ORRERY_STEP(RunBulk) {
  const Bulk& bulk = at->Detail<Bulk>();
  Effects& effects = m.effects();
  Environment& environment = m.environment();
  m.Enter(at);
  m.evaluator();
  const bool spawns = std::holds_alternative<BoundSpawn>(bulk.statement->body);
  std::vector<Entity> spawned;
  const bool lists = spawns && (!bulk.last || at->to != kNothing || effects.spawned != nullptr);
  // The vectorized executor chooses how to undo one statement, but can't see that a loop runs many
  // small ones. BeginWrite counts those.
  if (bulk.written != 0 && !bulk.last) m.BeginWrite(at);
  effects.touched += RunStatement(*bulk.statement, environment, effects.transaction,
                                  effects.ends_commit && bulk.last, lists ? &spawned : nullptr);
  environment.subqueries.clear();
  m.pages().Forget();
  if (bulk.written == 0) return at + 1;
  m.EndWrite();
  if (spawns) {
    for (const Entity entity : spawned) m.NoteWrite(entity, kAllComponents);
    if (at->to != kNothing) r[at->to].Set(spawned.at(0));
    if (effects.spawned != nullptr)
      effects.spawned->insert(effects.spawned->end(), spawned.begin(), spawned.end());
  } else if (at->c == 0) {
    m.NoteBulkWrite(bulk.written);
  } else if (const Entity entity = r[at->a].As<Entity>();
             entity.index() < m.state().entities.slots()) {
    m.NoteAnyChange(entity);
  }
  return at + 1;
}

}  // namespace orrery::internal::vm::steps
