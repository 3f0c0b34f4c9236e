// The steps that programs are made of. Each comment names the instruction's members that it uses:
// `to`, `a` and `b` are registers unless it says otherwise, and a jump goes `c` instructions on.

#pragma once

#include <cstdint>
#include <vector>

#include "exec/machine/program.h"

namespace orrery::internal::vm::steps {

#define ORRERY_STEP(name) \
  Address name(Address at, [[maybe_unused]] Register* r, [[maybe_unused]] Machine& m)

[[gnu::always_inline]] inline Address Go(Address at, Register* registers, Machine& machine) {
  return at[1].step(at + 1, registers, machine);
}

// value_steps.cc. The detail is the node, and `to` gets its value.

Step ForMove(Lane lane);  // a
// a, b and c are the arguments of a kKernel.
Step ForKernel(const Node& node);
// For a comparison of a and b: jumps if whether it is true is `when`. Null if there is no such
// step.
Step ForBranch(const Node& node, bool when);
ORRERY_STEP(IsNull);  // a
// One term of AND or OR, in a: jumps if it is `b`, which settles the whole.
ORRERY_STEP(Junction);
ORRERY_STEP(NotNull);              // a. Only fails.
ORRERY_STEP(Evaluate);             // Any node whose arguments are kVariables.
Step ForRandom(const Node& node);  // The key in a, the entity in b and the index in c.
ORRERY_STEP(Salt);                 // For a subquery of the row with entity a and index b.
ORRERY_STEP(FetchInput);           // Slot a. The detail is a Span.

// These give an address, which is null if there is no such value. The entity is in a.
ORRERY_STEP(Locate);         // b is a place in the PageCache. Without an entity, of a resource.
ORRERY_STEP(LocateSide);     // b is a ComponentId.
ORRERY_STEP(LocateElement);  // The address in a, and b elements of c bytes on.
ORRERY_STEP(Living);         // Gives the entity itself.
ORRERY_STEP(IsPresent);      // Whether the address in a is one.
Step ForLoad(ScalarType scalar);  // What is b bytes past the address in a.

// control_steps.cc

struct CallSite {
  const Unit* unit;
  std::vector<Reg> arguments;
  std::uint64_t salt;
};

ORRERY_STEP(Stop);
ORRERY_STEP(EndScript);
ORRERY_STEP(Yield);
ORRERY_STEP(Jump);
ORRERY_STEP(JumpIfTrue);      // a
ORRERY_STEP(JumpUnlessTrue);  // a
ORRERY_STEP(JumpUnlessNull);  // a
ORRERY_STEP(JumpIfNull);      // a
ORRERY_STEP(JumpIfDiffers);   // a and b, by their bits.
ORRERY_STEP(JumpIfAbove);     // a and b, as u64s.
ORRERY_STEP(Guard);           // Until the next search, an error jumps.
ORRERY_STEP(JumpIfMemo);      // Memo a. If it doesn't hold, it does from now on.
ORRERY_STEP(ForgetMemos);     // The detail is a vector of them.
ORRERY_STEP(Call);            // A CallSite, and the key in a.
ORRERY_STEP(Return);

struct Refusal {
  Reason reason;
  std::string message;  // Unless a has one.
  Span span;
  bool is_public = false;
};
ORRERY_STEP(Refuse);

// The detail of a loop. Each round gets its key from that of what is around it.
struct Loop {
  Reg outer_key;
  Reg key;
  std::uint64_t salt;
  std::size_t work = 0;                    // Of a round, for Spend.
  std::vector<std::uint32_t> places = {};  // In the PageCache, of what it reads of its agent.
};
ORRERY_STEP(BeginRounds);  // The count in a, with its Span as the detail. `to` counts the rounds.
ORRERY_STEP(NextRound);    // Jumps unless `to` has reached a.
ORRERY_STEP(NextIndex);    // Adds 1 to `to`, and jumps unless that has reached a.
ORRERY_STEP(NextAgent);    // Jumps if `to` gets a living entity of the list at a, which ends at b.
ORRERY_STEP(MarkWorlds);   // to
ORRERY_STEP(KeepWorld);    // In place of any since the mark in a.
ORRERY_STEP(JumpIfChanged);  // Since then.
ORRERY_STEP(ForgetWorlds);   // Since the mark in a.

// row_steps.cc. A list is the stack from a mark on, and its detail is a List.

struct List {
  std::vector<Reg> values;  // Of a row.
  const BoundStatement* statement = nullptr;
  const BoundSelect* select = nullptr;
  std::vector<std::uint32_t> subqueries = {};  // That it needs, in order.
  std::uint64_t most = -1;                     // Of the rows that are needed.
  Span span = {};
};

// Search b. Each jumps if it declines.
ORRERY_STEP(Find);
ORRERY_STEP(CountRows);  // Into `to`. With a of 1, only whether there is any.
ORRERY_STEP(PickRow);    // Into `to`, by the bits in a.
// Jumps if `to` gets a row of search b. For one that is sure, it goes a instructions further.
ORRERY_STEP(NextRow);
// If all that search b has found are sure, these give `to` one of them or null, and jump.
ORRERY_STEP(TakeOnlyFound);  // Not if there are several.
ORRERY_STEP(PickFound);      // By the bits in a.
ORRERY_STEP(AddUpStrips);    // Or it adds them to Totals, by the StripProgram that is the detail.
ORRERY_STEP(PushFound);      // All that search b has found.

ORRERY_STEP(Mark);        // `to` gets the height of the stack.
ORRERY_STEP(MarkAgents);  // The same, for the end of a FOR EACH's list, which begins at a.
ORRERY_STEP(Truncate);    // To the mark in a.
ORRERY_STEP(
    Push);  // A row. Jumps if the list at a has enough, by the OFFSET in b and the LIMIT in `to`.
ORRERY_STEP(Select);   // The rows that loops over pages give. The salt is in b.
ORRERY_STEP(Arrange);  // Sorts the list at a, and applies the OFFSET in b and the LIMIT in `to`.
ORRERY_STEP(
    Shuffle);  // A list of entities at a, by the kRandom that is the detail, with the key in b.
ORRERY_STEP(KeepFirstColumn);  // Of the list at a, whose rows have b values. That one is no text.
ORRERY_STEP(NextListed);  // Jumps if it loads the row at a, and moves a on. The list ends at b.
ORRERY_STEP(LastListed);  // The same from the end: it moves b back.
// Each of these ends the list at a.
ORRERY_STEP(TakeValue);   // Loads its one row, or nulls. `to` is the first of the registers, and b
                          // their number.
ORRERY_STEP(TakeExists);  // to
ORRERY_STEP(TakeMember);  // `to` gets whether b is in it.
ORRERY_STEP(TakePick);    // `to` gets the entity that the bits in b draw.

// Aggregates. `to` is one of the Totals, or for min and max a register; the value is in a.
ORRERY_STEP(ClearTotals);  // So many as b.
Step ForAccumulate(const Aggregate& aggregate);
ORRERY_STEP(FinishTotals);  // Totals a into register `to`. The Aggregate is the detail.
// The same for an aggregate of two arguments, which are in a and b. Its Statistic is number c.
ORRERY_STEP(ClearStatistic);
ORRERY_STEP(AddToStatistic);
ORRERY_STEP(FinishStatistic);

ORRERY_STEP(Output);     // Runs a SELECT for the caller. A List without values is the detail.
ORRERY_STEP(OutputRow);  // The same, if the List's values are its one row.
ORRERY_STEP(JumpUnlessOutput);

// write_steps.cc

// A component or a resource whose fields are stored between an Open and a Close.
struct Opened {
  ComponentId component;
  std::uint32_t place;  // In the PageCache.
  std::uint32_t scratch;
  bool keyed;    // The component is a family, and b has a discriminant.
  bool counts;   // Its entity counts as touched.
  NodePtr node;  // For errors.
};
// `to` gets the address to store at. The entity is in a.
ORRERY_STEP(Open);
ORRERY_STEP(OpenResource);
ORRERY_STEP(OpenBlank);  // Of a value that has its defaults, for a spawn or an exchange.
// Stores a at b bytes past the address in `to`. The detail is its kNotNull, if it has one.
Step ForStore(ScalarType scalar);
ORRERY_STEP(Close);  // What the Open that set `to` began.
ORRERY_STEP(CloseResource);
ORRERY_STEP(Rename);  // Entity a gets the name in b. With a `c`, it counts as touched.

// Fails if the entity in a has had this cell written: the node is the detail, b has its element,
// and `to` its discriminant. With a `c`, it adds.
ORRERY_STEP(Claim);
ORRERY_STEP(ForgetClaims);

struct Change {
  std::vector<ComponentId> added;
  std::vector<std::uint32_t> scratches;  // Of those.
  std::vector<ComponentId> removed = {};
  Span name = {};
};
ORRERY_STEP(Spawn);     // A Change, and the name in a. `to` gets the entity.
ORRERY_STEP(Exchange);  // Entity a gains what it lacks of a Change, and loses what it has.
ORRERY_STEP(Destroy);   // a
ORRERY_STEP(Emit);      // A Change that adds the event.

// A statement for loops over pages.
struct Bulk {
  const BoundStatement* statement;
  ComponentMask written;
  bool last;  // Of its program.
};
// If it can cover only the entity in a, `c` is 1. For a spawn, `to` may get the entity.
ORRERY_STEP(RunBulk);

}  // namespace orrery::internal::vm::steps
