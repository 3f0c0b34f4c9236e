// World::Apply.

#include <algorithm>

#include "bind/effects.h"
#include "exec/schema/kinds.h"
#include "exec/script.h"
#include "orrery/internal/encoding.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/invocation.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/outside_facts.h"
#include "orrery/internal/replay.h"
#include "orrery/limits.h"
#include "orrery/world.h"
#include "storage/write/emission.h"
#include "storage/write/schema/housekeeping.h"
#include "syntax/parser.h"
#include "world/batches/staged_values.h"
#include "world/engine.h"
#include "world/scan.h"
#include "world/set_component.h"

namespace orrery {
namespace internal {
namespace {

std::uint64_t SpawnsOf(const Program& program) {
  std::uint64_t spawns = 0;
  for (const Step& step : program.steps) {
    if (step.op == Op::kSpawn) spawns += std::min<std::uint64_t>(step.rows, kMaxEntities + 1);
  }
  return spawns;
}

// `script` is the step's parsed script, or null if the step has none.
bool StepWrites(const Step& step, const ast::Script* script, const Catalog& catalog) {
  if (step.op == Op::kCall) return catalog.procedures().Find(step.text) != nullptr;
  return step.op != Op::kExecute || Writes(*script, catalog);
}

Step Unpacked(Step step) {
  for (StepValues& values : step.values) {
    for (Decoder in(values.packed_columns); !in.AtEnd();)
      std::get<std::vector<Column>>(values.data).push_back(in.TakeColumn());
  }
  return step;
}

// Applies one batch to one world.
class Applier {
 public:
  Applier(Engine& engine, const Program& program, const OutsideFacts& facts, const Stop& stop)
      : engine_(engine),
        program_(program),
        interrupt_(stop),
        caller_(facts.caller ? &*facts.caller : nullptr),
        clock_(facts.now) {}

  ReplayedBatch Replay() {
    skips_queries_ = true;
    ReplayedBatch replayed{Run()};
    replayed.lacks_rows = std::ranges::count(program_.steps, Op::kCall, &Step::op) > 0;
    for (const auto& script : scripts_) {
      replayed.lacks_rows |=
          std::any_of(script->syntax().statements.begin(), script->syntax().statements.end(),
                      std::mem_fn(&ast::Statement::gives_rows));
    }
    return replayed;
  }

  BatchResult Run() {
    OrThrow(program_.misuse);
    bool writes = false;
    for (const Step& step : program_.steps) {
      const ast::Script* script = nullptr;
      if (step.op == Op::kExecute)
        script = &scripts_.emplace_back(engine_.scripts->Get(step.text, step.script))->syntax();
      writes = writes || StepWrites(step, script, *state().catalog);
    }
    CheckConditions();
    if (writes) {
      Commit();
    } else {
      const Engine::ReadOnlyScope read_only(engine_);
      for (const Step& step : program_.steps) Do(step);
    }
    if (program_.omits_handles) result_.spawned = std::vector<Entity>();
    result_.revision = state().progress.revision;
    for (StatementResult& statement : result_.statements) statement.revision = result_.revision;
    return std::move(result_);
  }

 private:
  using Staged = absl::InlinedVector<StagedValues, 2>;

  const State& state() const { return engine_.state(); }

  void CheckConditions() const {
    const std::uint64_t revision = state().progress.revision;
    if (program_.if_revision.has_value() && engine_.schedule.ticking) {
      Fail(Reason::kConflict, "the world is in a tick, so it is between revisions");
    }
    if (program_.if_revision.value_or(revision) != revision) {
      Fail(Reason::kConflict, "the world is at revision ", revision, ", not ",
           *program_.if_revision);
    }
    const std::optional<ReadDigest>& read = program_.if_unchanged;
    if (read.has_value() && read->revision != revision &&
        DigestOf(state(), read->spec) != read->digest) {
      Fail(Reason::kConflict,
           "the rows changed while they were being iterated, so nothing was written; try again, or "
           "use a statement");
    }
  }

  void Commit() {
    engine_.locks.ExpectNotReadOnly();
    engine_.locks.ExpectUnlocked("apply a batch or a statement that writes");
    Transaction transaction(engine_.store, Transaction::kManyWrites);
    transaction_ = &transaction;
    if (const std::uint64_t spawns = SpawnsOf(program_);
        spawns > kPageRows && spawns <= kMaxEntities) {
      ExpectRoomFor(spawns * kLeastBytesOfEntity);
      result_.spawned.reserve(spawns);
    }
    for (const Step& step : program_.steps) {
      // Skip the check before a small first step: it reads the clock, which would take a tenth of a
      // small batch's time.
      if (&step != &program_.steps.front() || step.op == Op::kExecute || step.rows > 1)
        CheckInterrupt();
      const auto is_packed = [](const StepValues& values) {
        return !values.packed_columns.empty();
      };
      std::ranges::any_of(step.values, is_packed) ? Do(Unpacked(step)) : Do(step);
    }
    transaction_->ExpectConstraintsHold();
    if (program_.dry_run) return;
    transaction_->CheckInterruptBeforeCommit();
    transaction.Commit();
    clock_.RecordIn(engine_.store.state.progress);
    if (changed_)
      engine_.store.state.progress.CountCommit(program_.series ? program_.steps.at(0).rows : 1);
  }

  void Do(const Step& step) {
    if (step.op == Op::kRegister) return Register(step.values.at(0));
    if (step.op == Op::kExecute) return Execute(step);
    if (step.op == Op::kCall) return CallOf(step);
    changed_ = true;
    if (step.op == Op::kRearrange) return Rearrange({step.entities.begin(), step.entities.end()});
    if (step.op == Op::kSetName) return SetNames(step);
    if (step.op == Op::kSpawn) ExpectRoomToSpawn(step);
    if (step.op == Op::kEmit && step.rows > kMaxEventsPerCommit)
      Fail(Reason::kLimitExceeded, "a commit can emit at most ", kMaxEventsPerCommit,
           " events of a type");
    const TypeRole role = step.op == Op::kSetResource ? TypeRole::kResource
                          : step.op == Op::kEmit      ? TypeRole::kEvent
                                                      : TypeRole::kComponent;
    Staged staged;
    staged.reserve(step.values.size());
    for (const StepValues& values : step.values)
      staged.emplace_back(engine_.TypesFor(*transaction_), values, step.rows, role);
    added_.clear();
    for (const StagedValues& values : staged) added_.push_back(values.id());

    for (std::size_t first = 0; first < step.rows; first += kPageRows) {
      if (first > 0) CheckInterrupt();
      const std::size_t count = std::min<std::size_t>(kPageRows, step.rows - first);
      for (StagedValues& values : staged)
        values.Load(first, count, step.op != Op::kSpawn && step.op != Op::kEmit);
      if (step.op == Op::kSpawn) {
        Spawn(staged, count);
        continue;
      }
      transaction_->ExpectWrites(count);
      for (std::size_t row = 0; row < count; ++row) {
        if (step.entities.size() > 1)
          FetchAhead(std::span(step.entities).subspan(first + row), staged);
        for (StagedValues& values : staged) values.ResolvePlaceholders(row, result_.spawned);
        if (step.op == Op::kSetResource) {
          SetResource(staged.at(0));
        } else if (step.op == Op::kEmit) {
          Emit(*transaction_, (*state().catalog)[added_.at(0)], staged[0].At(row), 1);
        } else {
          Change(step, ResolvePlaceholder(step.entities[first + row], result_.spawned), staged,
                 row);
        }
      }
    }
  }

  // A scattered write waits for memory twice: for the entity's slot, and then for its values.
  // GCC drops a call that does nothing but prefetch, unless it is inlined.
  [[gnu::always_inline]] void FetchAhead(std::span<const Entity> coming,
                                         const Staged& staged) const {
    constexpr std::size_t kLead = 12;
    if (coming.size() > 2 * kLead) state().entities.Prefetch(coming[2 * kLead]);
    const Location location =
        coming.size() > kLead ? state().entities.Find(coming[kLead]) : Location();
    if (!location) return;
    const RowAddress at = state().AddressOf(location);
    for (const StagedValues& values : staged) {
      if (const PagedColumn* column = state()[at.archetype].Find(values.id()))
        __builtin_prefetch(column->Cell(at.row));
    }
  }

  void SetNames(const Step& step) {
    ExpectRoomForText(step.text.size());
    transaction_->ExpectWrites(step.rows);
    const std::vector<std::string_view> names = NamesOf(step);
    for (std::size_t row = 0; row < step.rows; ++row) {
      Spend(256);
      const Entity entity = ResolvePlaceholder(step.entities[row], result_.spawned);
      if (program_.skip_dead && !state().entities.Find(entity)) {
        ++result_.skipped;
      } else {
        transaction_->SetName(entity, names[row]);
      }
    }
  }

  void Rearrange(std::vector<Entity> order) {
    for (Entity& entity : order) entity = ResolvePlaceholder(entity, result_.spawned);
    if (program_.skip_dead) {
      result_.skipped +=
          std::erase_if(order, [&](Entity entity) { return !state().entities.Find(entity); });
    }
    internal::Rearrange(*transaction_, order);
  }

  void ExpectRoomToSpawn(const Step& step) {
    if (step.rows > kMaxEntities) {
      Fail(Reason::kLimitExceeded, "can't spawn ", step.rows,
           " entities: a world can have at most ", kMaxEntities);
    }
    handles_.Add(step.rows * sizeof(Entity));
    ExpectRoomFor(step.rows * kLeastBytesOfEntity);
    // Charge for text in advance. Fields that are not packed are copied for every row, and so are
    // defaults.
    for (const StepValues& values : step.values) {
      const auto isotope = state().catalog->Split(values.key);
      const ComponentType* type =
          values.key.type == nullptr && !values.declaration.has_value()
              ? state().catalog->Resolve(isotope.has_value() ? isotope->first : values.key)
              : nullptr;
      std::size_t bytes = type != nullptr ? type->default_text_bytes : 0;
      if (values.declaration.has_value()) {
        for (const Field& field : values.declaration->fields)
          bytes += TextBytes(field.default_value);
      }
      if (const auto* fields = std::get_if<StepValues::Fields>(&values.data)) {
        for (const auto& field : *fields) bytes += TextBytes(field.second);
      }
      handles_.Add(step.rows * bytes);
    }
  }

  void Spawn(Staged& staged, std::size_t count) {
    // A row may refer to the one before it, which has no handle until it is spawned.
    const bool one_by_one =
        std::any_of(staged.begin(), staged.end(), [](auto& s) { return s.HasPlaceholders(); });
    const std::size_t run = one_by_one ? 1 : count;
    for (std::size_t row = 0; row < count; row += run) {
      if (one_by_one) {
        for (StagedValues& values : staged) values.ResolvePlaceholders(row, result_.spawned);
      }
      result_.spawned.resize(result_.spawned.size() + run);
      const std::span<Entity> spawned = std::span(result_.spawned).last(run);
      const Route& route = transaction_->routes().ForSpawn(added_);
      transaction_->SpawnMany(route, Row(staged, row), spawned);
      RunInitializers(*transaction_, route, spawned);
    }
  }

  void Change(const Step& step, Entity entity, Staged& staged, std::size_t row) {
    if (program_.skip_dead && !state().entities.Find(entity)) {
      ++result_.skipped;
    } else if (step.op == Op::kDestroy) {
      if (!engine_.store.cascade.Took(entity)) transaction_->Destroy(entity);
    } else if (step.op == Op::kSet) {
      for (StagedValues& values : staged) Set(entity, values, row);
    } else {
      state().Locate(entity);
      Spend(64 * (step.removed.size() + staged.size()));
      removed_.clear();
      for (const ComponentKey& key : step.removed) {
        const ComponentType* type = state().catalog->Resolve(key);
        if (type == nullptr) Throw(state().Lacks(entity, key.Spelling()));
        removed_.push_back(type->id);
      }
      transaction_->Exchange(entity, removed_, added_, Row(staged, row));
    }
  }

  void Set(Entity entity, StagedValues& values, std::size_t row) {
    const SetResult result =
        SetComponent(*transaction_, engine_.locks, entity, (*state().catalog)[values.id()],
                     [&](const std::byte* old) { return values.Over(row, old); });
    if (result == SetResult::kAdded) ++result_.added;
  }

  void SetResource(StagedValues& values) {
    transaction_->SetResource((*state().catalog)[values.id()],
                              values.Over(0, state().resources.at(values.id()).data()));
  }

  void Register(const StepValues& values) {
    const Layout* cpp = values.key.type;
    const bool known = state().catalog->Find(cpp != nullptr ? cpp->schema.name : values.key.name);
    changed_ |= !known;
    // A write of a dropped C++ type is refused, so only Register recreates the type.
    if (!known && cpp != nullptr)
      engine_.TypesFor(*transaction_).Create(*cpp, TypeRole::kComponent);
    const ComponentId id =
        StagedValues(engine_.TypesFor(*transaction_), values, 0, TypeRole::kComponent).id();
    const ComponentType& type = (*state().catalog)[id];
    if (values.data.index() != 0 || !values.declaration.has_value()) return;
    Schema wanted = *values.declaration;
    NormalizeSchema(wanted);
    const auto same = [](const Field& a, const Field& b) {
      return a.name == b.name && a.type == b.type && a.reference == b.reference &&
             a.default_value.ToString() == b.default_value.ToString();
    };
    const std::vector<Field>& fields = type.schema().fields;
    if (!std::equal(fields.begin(), fields.end(), wanted.fields.begin(), wanted.fields.end(),
                    same) ||
        type.options() != wanted.options || type.schema().members != wanted.members) {
      Fail(Reason::kSchemaMismatch, "there is already a ", type.noun(), " named ", type.name(),
           ", with other fields or defaults, options or members");
    }
  }

  void Execute(const Step& step) {
    RunStatements(*scripts_[next_script_++], step.parameters, step);
  }

  void RunStatements(const PreparedScript& script, const Parameters& given, const Step& step) {
    changed_ |= Writes(script.syntax(), *state().catalog);
    Parameters parameters;
    for (const auto& [name, value] : given) {
      parameters.emplace(name, ResolvePlaceholders(value, result_.spawned));
    }
    const std::vector<NativeSystem> natives = engine_.schedule.NativeSystems();
    const ScriptOptions options{.parameters = parameters,
                                .threads = engine_.threads,
                                .ends_commit = &step == &program_.steps.back() && !program_.dry_run,
                                .results = &result_.statements,
                                .native_systems = natives,
                                .skips_queries = skips_queries_,
                                .has_writer = engine_.locks.HasWriter(),
                                .caller = caller_,
                                .clock = &clock_};
    transaction_ != nullptr ? RunScript(script, *transaction_, options)
                            : RunScript(script, state(), options);
  }

  void CallOf(const Step& step) {
    const Routine& routine = state().catalog->Callable(step.text);
    if (!routine.is_procedure()) {
      InPublic([&] { ExpectArguments(routine.info, step.arguments.size()); }, caller_ != nullptr);
      const Invocation call{routine.info.name, step.arguments};
      return RunStatements(*engine_.scripts->Get(call.Statement()), call.Parameters(), step);
    }
    changed_ = true;
    std::vector<Value> resolved;
    if (std::ranges::any_of(step.arguments, HasPlaceholder)) {
      for (const Value& value : step.arguments)
        resolved.push_back(ResolvePlaceholders(value, result_.spawned));
    }
    const Parameters none;
    CallProcedure(routine, resolved.empty() ? step.arguments : resolved, *transaction_,
                  {.parameters = none,
                   .threads = engine_.threads,
                   .results = &result_.statements,
                   .skips_queries = skips_queries_,
                   .caller = caller_,
                   .clock = &clock_});
  }

  Values Row(const Staged& staged, std::size_t row) {
    values_.clear();
    for (const StagedValues& values : staged) values_.push_back(values.At(row));
    return values_.data();
  }

  Engine& engine_;
  Transaction* transaction_ = nullptr;  // Null if the batch only reads.
  const Program& program_;
  const Interrupt interrupt_;
  const std::string* const caller_;
  CallClock clock_;
  std::vector<std::shared_ptr<const PreparedScript>> scripts_;
  std::size_t next_script_ = 0;
  bool skips_queries_ = false;
  bool changed_ = false;
  BatchResult result_;
  MemoryCharge handles_;
  absl::InlinedVector<std::byte*, 8> values_;
  absl::InlinedVector<ComponentId, 8> added_;
  std::vector<ComponentId> removed_;
};

}  // namespace

ReplayedBatch ReplayBatch(World& world, const Program& program, const OutsideFacts& facts,
                          Semantics semantics) {
  const Engine::OldSemantics old(Engine::Of(world), semantics);
  const Stop never;
  return Applier(Engine::Of(world), program, facts, never).Replay();
}

absl::StatusOr<BatchResult> ApplyWith(const OutsideFacts& facts, World& world, const Batch& batch,
                                      const Stop& stop) {
  Engine& engine = Engine::Of(world);
  absl::StatusOr<BatchResult> result =
      Catch([&] { return Applier(engine, ProgramOf(batch), facts, stop).Run(); });
  engine.DeliverEvents();
  return result;
}

void Prefetch(const Reader& world, std::span<const Entity> entities) {
  constexpr std::size_t kMostColumns = 4;
  const State& state = Engine::Of(world).state();
  for (const Entity entity : entities) state.entities.Prefetch(entity);
  for (const Entity entity : entities) {
    const Location location = state.entities.Find(entity);
    if (!location) continue;
    const RowAddress at = state.AddressOf(location);
    const auto& columns = state[at.archetype].columns;
    for (std::size_t i = 1; i < std::min(columns.size(), 1 + kMostColumns); ++i)
      __builtin_prefetch(columns[i].Cell(at.row));
  }
}

bool IsSeries(const Reader& world, const Step& set) {
  Engine& engine = Engine::Of(world);
  const State& state = engine.state();
  const ComponentType* type = state.catalog->Find(set.values.at(0).key.name);
  if (type == nullptr || type->role() != TypeRole::kComponent || type->is_family() ||
      Transaction(engine.store, Transaction::kOneWrite).Observed(*type))
    return false;
  for (const Entity entity : set.entities) state.entities.Prefetch(entity);
  return std::all_of(set.entities.begin(), set.entities.end(), [&](Entity entity) {
    const Location location = state.entities.Find(entity);
    const std::byte* value =
        location ? state.ValueAt(state.AddressOf(location), type->id) : nullptr;
    __builtin_prefetch(value);
    return value != nullptr;
  });
}

void Prepare(Program& program, const Reader* world) {
  for (Step& step : program.steps) {
    if (step.op == Op::kExecute && world != nullptr) {
      const std::shared_ptr<const PreparedScript> kept = Engine::Of(*world).scripts->Get(step.text);
      step.script = {kept, &kept->syntax()};
    } else if (step.op == Op::kExecute) {
      step.script = ParseScript(step.text);
    }
  }
}

bool Writes(const Program& program, const Reader& world) {
  const Catalog& catalog = *Engine::Of(world).state().catalog;
  return std::ranges::any_of(program.steps, [&](const Step& step) {
    return StepWrites(step, step.script.get(), catalog);
  });
}

}  // namespace internal

absl::StatusOr<BatchResult> World::ApplyUnannounced(const Batch& batch, const Stop& stop) {
  return internal::Catch(
      [&] { return internal::Applier(engine(), internal::ProgramOf(batch), {}, stop).Run(); });
}

absl::StatusOr<BatchResult> World::Apply(const Batch& batch, const Stop& stop) {
  return internal::ApplyWith({}, *this, batch, stop);
}

}  // namespace orrery
