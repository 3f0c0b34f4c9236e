#include "exec/machine/machine.h"

#include <algorithm>

#include "eval/transfer.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal::vm {
namespace {

std::unique_ptr<Workspace> WorkspaceFor(const Program& program) {
  std::unique_ptr<Workspace> space(program.spare.exchange(nullptr));
  return space != nullptr ? std::move(space) : std::make_unique<Workspace>(program);
}

}  // namespace

Program::~Program() { delete spare.load(); }

Workspace::Workspace(const Program& program)
    : registers(program.initial),
      texts(std::ranges::any_of(program.lanes, [](Lane lane) { return IsText(lane); })
                ? registers.size()
                : 0),
      pages(program.paged.size()),
      calls(program.units.size()),
      memos(program.memos.size()),
      totals(program.totals),
      statistics(program.statistics),
      scratches(program.scratches) {
  for (const SearchCode& code : program.searches)
    searches.push_back(std::make_unique<Search>(code));
}

std::size_t Workspace::bytes() const {
  std::size_t bytes =
      stack.bytes() + keys.capacity() * sizeof(keys[0]) + affected.capacity() * sizeof(Entity);
  for (const std::unique_ptr<Search>& search : searches) bytes += search->bytes();
  for (const Statistic& statistic : statistics) bytes += statistic.bytes();
  for (const std::string& text : texts) bytes += text.capacity();
  return bytes;
}

Machine::Machine(const Program& program, const Inputs& inputs, Environment& environment,
                 Effects& effects)
    : state_(environment.state),
      program_(program),
      inputs_(inputs),
      environment_(environment),
      effects_(effects),
      space_(WorkspaceFor(program)),
      pages_(space_->pages),
      current_(program.code.data()) {
  pages_.Forget();
  for (const std::unique_ptr<Search>& search : space_->searches) search->Reset();
  std::fill(space_->memos.begin(), space_->memos.end(), false);
  environment.registers = registers();
  registers()[program.units.front().key].Set(environment.random_key);
  for (std::size_t slot = 0; slot < program.inputs.size(); ++slot) {
    for (const Reg to : program.inputs[slot]) Set(to, environment.inputs[slot]);
  }
  if (effects.transaction != nullptr)
    effects.transaction->store().cascade.set_witness(&space_->affected);
}

Machine::~Machine() {
  constexpr std::size_t kSmall = 2 << 20;
  constexpr std::size_t kBytesForEntity = 256;
  const bool more = effects_.recurs && MemoryInUse() <= MemoryLimit() / 2;
  const std::size_t worth_keeping = kSmall + (more ? kBytesForEntity * state_.entities.alive() : 0);
  if (effects_.transaction != nullptr) effects_.transaction->store().cascade.set_witness(nullptr);
  environment_.registers = nullptr;
  if (!space_->frames.empty() || space_->bytes() > worth_keeping) return;
  space_->stack.Truncate(0);
  space_->stack.ReleaseCharge();
  space_->watching.clear();
  space_->affected.clear();
  for (Workspace::Scratch& scratch : space_->scratches) {
    if (scratch.value && (*state_.catalog)[scratch.component].layout->lifecycle != nullptr)
      scratch = {};
  }
  delete program_.spare.exchange(space_.release());
}

void Machine::Run() {
  for (Address at = program_.code.data(); at != nullptr;) {
    try {
      RunFrom(std::exchange(at, nullptr));
    } catch (const Error& error) {
      CheckInterrupt();
      if (error.reason() == Reason::kOutOfMemory || handler_ == nullptr)
        Throw(Explained(error.status()));
      at = std::exchange(handler_, nullptr);
    }
  }
  for (Search* search : space_->watching)
    CanKeepIndexes() && !effects_.transaction->store().undo.recording() ? search->Keep(state_)
                                                                        : search->Invalidate();
}

absl::Status Machine::Explained(const absl::Status& error) const {
  const Site& site = SiteOf(current_);
  std::string where;
  const auto add = [&](const Site& one) {
    if (!one.unit->name.empty()) where += Cat("in procedure ", one.unit->name, ", ");
    if (const Entity agent = registers()[one.agent].As<Entity>())
      where += Cat("for $", Excerpt(one.agent_name), " = ", state_.Describe(agent), ", ");
  };
  if (!space_->frames.empty()) add(SiteOf(space_->frames.front().back - 1));
  add(site);
  const absl::Status pointing = site.unit->source.Pointing(site.span, error);
  return Reword(pointing, Cat(where, pointing.message()));
}

Evaluator& Machine::evaluator() {
  const Site& site = SiteOf(current_);
  environment_.source = site.unit->source;
  environment_.random_key = registers()[site.key].bits;
  if (written_ != 0) ForgetResults();
  if (!evaluator_.has_value()) evaluator_.emplace(environment_);
  evaluator_->ForgetText();
  return *evaluator_;
}

void Machine::SetText(Reg to, std::string_view text) {
  std::string& owned = space_->texts[to];
  Spend(text.size());
  if (text.size() > owned.capacity()) {
    ExpectRoomForText(text.size());
    memory_.Gather(text.size() - owned.capacity());
  }
  owned = text;
  registers()[to].Set(&owned);
}

void Machine::Set(Reg to, const Value& value) {
  VisitValue(
      [&]<class V>(const V& held) {
        if constexpr (std::is_same_v<V, std::string> || std::is_same_v<V, Bytes>) {
          SetText(to, {reinterpret_cast<const char*>(held.data()), held.size()});
        } else if constexpr (std::is_same_v<V, Entity> || std::is_same_v<V, CalendarDate>) {
          registers()[to].Set(held);
        } else if constexpr (std::is_arithmetic_v<V>) {
          WithLane(program_.lanes[to], [&]<class T>() {
            if constexpr (std::is_arithmetic_v<T>) registers()[to].Set(static_cast<T>(held));
          });
        } else {
          registers()[to].SetNull();
        }
      },
      value);
}

Value Machine::ValueOf(Reg from) const {
  const Register& held = registers()[from];
  if (held.null) return {};
  return WithLane(program_.lanes[from], [&]<class T>() {
    const T value = held.As<T>();
    return internal::ValueOf(program_.lanes[from], {.data = &value}, 0);
  });
}

void Machine::SetRow(Reg to, const Vec& values) {
  if (values.IsNull(0)) return registers()[to].SetNull();
  WithLane(program_.lanes[to], [&]<class T>() {
    if constexpr (std::is_same_v<T, std::string_view>) {
      SetText(to, *values.as<T>());
    } else {
      registers()[to].Set(*values.as<T>());
    }
  });
}

void Machine::FetchInput(std::uint32_t slot) {
  const Input::Kind kind = inputs_.slots[slot].kind;
  Value& value = environment_.inputs[slot];
  if (!value.is_null() && (kind == Input::Kind::kTick || kind == Input::Kind::kDt)) return;
  if (kind == Input::Kind::kSince) evaluator();
  value = inputs_.Fetch(slot, environment_);
  for (const Reg to : program_.inputs[slot]) Set(to, value);
}

void Machine::Account() {
  constexpr std::size_t kStep = 1 << 20;
  std::size_t bytes = 0;
  for (const std::unique_ptr<Search>& search : space_->searches) bytes += search->bytes();
  for (const Statistic& statistic : space_->statistics) bytes += statistic.bytes();
  memory_.RaiseTo(bytes / kStep * kStep);
}

Transaction& Machine::BeginWrite(Address at) {
  Enter(at);
  Spend(64);
  Transaction& transaction = *effects_.transaction;
  UndoLog& undo = transaction.store().undo;
  // Past this many writes, copying the pages costs less than an undo record for each write.
  if (undo.recording() && std::max(++recorded_writes_, most_rounds_) >
                              16 + state_.archetypes.size() + state_.entities.alive() / 64)
    undo.CopyState();
  return transaction;
}

void Machine::EndWrite() {
  for (const Entity entity : space_->affected) NoteAnyChange(entity);
  const std::uint64_t changes = state_.epoch.number() + effects_.transaction->store().pages.swaps();
  // A cascade may also have replaced a resource.
  if (std::exchange(page_changes_, changes) != changes || !space_->affected.empty())
    pages_.Forget();
  space_->affected.clear();
}

void Machine::Watch(Search& search) {
  if (std::ranges::count(space_->watching, &search) == 0) space_->watching.push_back(&search);
  watched_ |= search.reads();
}

void Machine::Touch(Entity entity, ComponentMask written) {
  const Location location = state_.entities.LocationAt(entity.index());
  for (Search* search : space_->watching) {
    if (search->built() && (search->reads() & written) != 0 && search->Covers(state_, location))
      search->Touch(entity);
  }
}

void Machine::NoteAnyChange(Entity entity) {
  written_ = kAllComponents;
  for (Search* search : space_->watching) {
    if (search->built()) search->Touch(entity);
  }
}

void Machine::NoteBulkWrite(ComponentMask written) {
  written_ |= written;
  for (Search* search : space_->watching) {
    if ((search->reads() & written) != 0) search->Invalidate();
  }
}

void Machine::ForgetResults() {
  for (std::size_t i = 0; i < program_.memos.size(); ++i) {
    if ((program_.memos[i] & written_) != 0) space_->memos[i] = false;
  }
  if (evaluator_.has_value()) evaluator_->ForgetWalks();
  written_ = 0;
}

}  // namespace orrery::internal::vm
