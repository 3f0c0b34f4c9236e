#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"

#include "bind/inputs.h"
#include "exec/machine/page_cache.h"
#include "exec/machine/program.h"
#include "exec/machine/search.h"
#include "exec/machine/strips.h"
#include "exec/machine/value_stack.h"
#include "exec/query/statistic.h"
#include "exec/query/totals.h"
#include "storage/write/transaction.h"

namespace orrery::internal::vm {

// The memory of a run. A program keeps one for its next run, which then allocates nothing.
struct Workspace {
  // An active call.
  struct Frame {
    const Unit* unit;
    Address back;
    std::size_t stack;  // The stack's height before the call.
    std::size_t worlds;
  };

  // Where a component's new value is built.
  struct Scratch {
    Page value;
    ComponentId component = ComponentId::kNone;  // The type that it holds, or last held.
  };

  explicit Workspace(const Program& program);

  std::size_t bytes() const;

  std::vector<Register> registers;
  std::vector<std::string> texts;  // By register. Empty if no register holds text.
  PageCache pages;
  ValueStack stack;
  std::vector<Frame> frames;
  std::vector<std::uint32_t> calls;  // By unit: how many calls are active.
  std::vector<std::unique_ptr<Search>> searches;
  std::vector<Search*> watching;  // The searches that have had an index in this run.
  std::vector<bool> memos;        // Whether each memoized result is still valid.
  std::vector<Totals> totals;
  std::vector<Statistic> statistics;
  std::vector<Strip> strips;
  std::vector<Scratch> scratches;
  std::vector<Entity> affected;  // The entities that a cascade changed.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> keys;  // For sorting.
  std::vector<std::uint32_t> places;
};

// What a run may do, and its outcome.
struct Effects {
  Transaction* transaction = nullptr;  // Null if the program only reads.
  bool ends_commit = false;            // Nothing can fail after this run.
  bool recurs = false;  // The program is a system's, and so likely to run again soon.
  std::optional<absl::FunctionRef<void(Table)>> emit = {};  // If unset, no SELECT runs.
  std::vector<Entity>* spawned = nullptr;
  std::uint64_t touched = 0;
  bool returned = false;  // RETURN has ended the script or the system.
};

// One run of a program.
class Machine {
 public:
  // The environment has the program's parameters.
  Machine(const Program& program, const Inputs& inputs, Environment& environment, Effects& effects);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  // An error names the procedure and the agent that it occurred in, and points into the source.
  void Run();

  // The value must be null, or of the register's lane.
  void Set(Reg to, const Value& value);
  Value ValueOf(Reg from) const;

  // The rest is for steps.

  const Program& program() const { return program_; }
  const State& state() const { return state_; }
  Workspace& space() const { return *space_; }
  Register* registers() const { return space_->registers.data(); }
  PageCache& pages() { return pages_; }
  Effects& effects() const { return effects_; }
  Environment& environment() const { return environment_; }
  Search& SearchAt(std::uint32_t number) const { return *space_->searches[number]; }

  // Runs code that ends in a Stop.
  void RunFrom(std::uint32_t entry) { RunFrom(&program_.code[entry]); }

  // A step must call this before it does anything that may fail.
  void Enter(Address at) { current_ = at; }
  // An evaluator for the statement that was entered last.
  Evaluator& evaluator();
  const Source& source() const { return SiteOf(current_).unit->source; }
  // Until the handler is set to null, an error caused by values makes the run continue there.
  void set_handler(Address handler) { handler_ = handler; }

  void SetText(Reg to, std::string_view text);
  // `value` is a register of the same lane, or a value on the stack.
  void Assign(Reg to, const Register& value) {
    IsText(program_.lanes[to]) && !value.null ? SetText(to, value.As<std::string_view>())
                                              : registers()[to].Copy(value);
  }
  void SetRow(Reg to, const Vec& values);
  void FetchInput(std::uint32_t slot);

  // The round count of the longest loop that has begun.
  std::uint64_t most_rounds() const { return most_rounds_; }
  void ExpectRounds(std::uint64_t rounds) { most_rounds_ = std::max(most_rounds_, rounds); }
  // Copies of the state from the start of the current round of each REPEAT … UNTIL UNCHANGED.
  std::vector<std::unique_ptr<const State>>& worlds() { return worlds_; }
  // Which cells a statement has written, and whether it added to them.
  using Claims =
      absl::flat_hash_map<std::tuple<std::uint64_t, ComponentId, std::uint64_t, std::uint64_t>,
                          bool>;
  Claims& claims() { return claims_; }

  // Charges the memory of the searches and statistics against the limit.
  void Account();

  // Every write through the transaction must be between these two calls.
  Transaction& BeginWrite(Address at);
  void EndWrite();

  // Whether page versions will reveal every change before the next run.
  bool CanKeepIndexes() const { return effects_.recurs && !state_.lent; }

  // These report writes to the indexes and the memoized results.
  void Watch(Search& search);
  // The entity must be alive, and must not have changed archetype since it was last noted.
  void NoteWrite(Entity entity, ComponentMask written) {
    written_ |= written;
    if ((watched_ & written) != 0) Touch(entity, written);
  }
  void NoteAnyChange(Entity entity);
  void NoteResourceWrite(ComponentMask written) { written_ |= written; }
  void NoteBulkWrite(ComponentMask written);
  bool MemoHolds(std::uint32_t memo) {
    if (written_ != 0) ForgetResults();
    return space_->memos[memo];
  }

 private:
  void RunFrom(Address at) {
    Register* const all = registers();
    while (at != nullptr) at = at->step(at, all, *this);
  }
  const Site& SiteOf(Address at) const {
    return program_.sites[program_.site_of[at - program_.code.data()]];
  }
  absl::Status Explained(const absl::Status& error) const;
  void Touch(Entity entity, ComponentMask written);
  void ForgetResults();

  const State& state_;
  const Program& program_;
  const Inputs& inputs_;
  Environment& environment_;
  Effects& effects_;
  std::unique_ptr<Workspace> space_;
  PageCache& pages_;
  std::optional<Evaluator> evaluator_;
  MemoryCharge memory_;

  Address current_;
  Address handler_ = nullptr;
  std::uint64_t most_rounds_ = 0;
  std::vector<std::unique_ptr<const State>> worlds_;
  Claims claims_;

  ComponentMask written_ = 0;  // Since the last ForgetResults.
  ComponentMask watched_ = 0;
  std::uint64_t recorded_writes_ = 0;
  std::uint64_t page_changes_ = 0;
};

}  // namespace orrery::internal::vm
