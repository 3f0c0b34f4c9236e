// The steps that programs are made of. Each comment names the Instruction members that the step
// uses: `to`, `a` and `b` are registers unless it says otherwise, and a jump's relative offset is
// `c`.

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
// For a comparison of a and b: jumps if `(comparison is true) == when`. Returns null if there is no
// such step.
Step ForBranch(const Node& node, bool when);
ORRERY_STEP(IsNull);  // a
// One term of AND or OR, in a. Jumps if it equals the constant `b`, which decides the result.
ORRERY_STEP(Junction);
ORRERY_STEP(NotNull);              // Fails if a is null. Sets nothing.
ORRERY_STEP(Evaluate);             // Any node whose arguments are kVariables.
Step ForRandom(const Node& node);  // The key in a, the entity in b and the index in c.
ORRERY_STEP(Salt);                 // For a subquery of the row with entity a and index b.
ORRERY_STEP(FetchInput);           // Slot number a. The detail is a Span.

// These give an address, which is null if there is no such value. The entity is in a.
ORRERY_STEP(Locate);              // b is a place in the PageCache. For a resource, a is null.
ORRERY_STEP(LocateSide);          // b is a ComponentId.
ORRERY_STEP(LocateElement);       // The address in a, plus b elements of c bytes each.
ORRERY_STEP(Living);              // Gives the entity itself, or null if it is dead.
ORRERY_STEP(IsPresent);           // Whether the address in a is not null.
Step ForLoad(ScalarType scalar);  // Loads from b bytes past the address in a.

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
ORRERY_STEP(Guard);           // Until the next search, an error jumps instead of failing.
ORRERY_STEP(JumpIfMemo);      // Jumps if memo number a is valid. Otherwise marks it valid.
ORRERY_STEP(ForgetMemos);     // The detail is a vector of memo numbers.
ORRERY_STEP(Call);            // A CallSite, and the key in a.
ORRERY_STEP(Return);

struct Refusal {
  Reason reason;
  std::string message;  // Used if register a is null.
  Span span;
  bool is_public = false;
};
ORRERY_STEP(Refuse);

// The detail of a loop. Each round derives its random key from `outer_key`.
struct Loop {
  Reg outer_key;
  Reg key;
  std::uint64_t salt;
  std::size_t work = 0;                    // The cost of a round, for Spend.
  std::vector<std::uint32_t> places = {};  // The PageCache places to prefetch for each agent.
};
// Checks the count in a, whose Span is the detail. Zeroes `to`, the round counter, and jumps.
ORRERY_STEP(BeginRounds);
ORRERY_STEP(NextRound);  // Jumps unless `to` has reached a.
ORRERY_STEP(NextIndex);  // Adds 1 to `to`, and jumps unless that has reached a.
// Loads the next living entity of the list at a into `to`, and jumps. The list ends at b.
ORRERY_STEP(NextAgent);
ORRERY_STEP(MarkWorlds);     // `to` gets the number of saved worlds.
ORRERY_STEP(KeepWorld);      // Saves the world, replacing any saved since the mark in a.
ORRERY_STEP(JumpIfChanged);  // If the world differs from the one saved at the mark in a.
ORRERY_STEP(ForgetWorlds);   // Drops the worlds saved since the mark in a.

// row_steps.cc. A list is the stack from a mark on, and its detail is a List.

struct List {
  std::vector<Reg> values;  // The registers of one row.
  const BoundStatement* statement = nullptr;
  const BoundSelect* select = nullptr;
  std::vector<std::uint32_t> subqueries = {};  // The subqueries that it needs, in order.
  std::uint64_t most = -1;                     // At most this many rows are needed.
  Span span = {};
};

// These run search number b. Each jumps if the search declines.
ORRERY_STEP(Find);
ORRERY_STEP(CountRows);  // Into `to`. If the constant a is 1, only whether there is any.
ORRERY_STEP(PickRow);    // Into `to`, by the random bits in a.
// Loads the next row of search b into `to`, and jumps, if there is one. For a `sure` row, the jump
// skips `a` more instructions.
ORRERY_STEP(NextRow);
// If every row that search b found is `sure`, these set `to` to one of them or to null, and jump.
ORRERY_STEP(TakeOnlyFound);  // Falls through if there are several.
ORRERY_STEP(PickFound);      // By the random bits in a.
ORRERY_STEP(AddUpStrips);    // Instead adds the rows to Totals. The detail is a StripProgram.
ORRERY_STEP(PushFound);      // Pushes every row that search b found.

ORRERY_STEP(Mark);        // `to` gets the height of the stack.
ORRERY_STEP(MarkAgents);  // The same, for the end of a FOR EACH's list, which begins at a.
ORRERY_STEP(Truncate);    // To the mark in a.
// Pushes a row. Jumps if the list at a has enough for the OFFSET in b and the LIMIT in `to`.
ORRERY_STEP(Push);
ORRERY_STEP(Select);   // Pushes the rows from the vectorized executor. The salt is in b.
ORRERY_STEP(Arrange);  // Sorts the list at a, and applies the OFFSET in b and the LIMIT in `to`.
// Shuffles the entities of the list at a. The detail is the kRandom, and the key is in b.
ORRERY_STEP(Shuffle);
// Of the list at a, whose rows have b values. The first column must not be text.
ORRERY_STEP(KeepFirstColumn);
// Loads the row at a, advances a and jumps, unless a has reached the end in b.
ORRERY_STEP(NextListed);
ORRERY_STEP(LastListed);  // The same backwards: it moves b back.
// Each of these pops the list at a.
ORRERY_STEP(TakeValue);   // Loads the only row, or nulls, into the b registers that start at `to`.
ORRERY_STEP(TakeExists);  // to
ORRERY_STEP(TakeMember);  // `to` gets whether b is in the list.
ORRERY_STEP(TakePick);    // `to` gets the entity that the bits in b draw.

// Aggregates. `to` is one of the Totals, or for min and max a register; the value is in a.
ORRERY_STEP(ClearTotals);  // Clears b Totals, starting at `to`.
Step ForAccumulate(const Aggregate& aggregate);
ORRERY_STEP(FinishTotals);  // Totals a into register `to`. The Aggregate is the detail.
// The same for an aggregate of two arguments, which are in a and b. Its Statistic is number c.
ORRERY_STEP(ClearStatistic);
ORRERY_STEP(AddToStatistic);
ORRERY_STEP(FinishStatistic);

ORRERY_STEP(Output);     // Runs a SELECT for the caller. The detail is a List with unset values.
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
ORRERY_STEP(OpenBlank);  // Opens a value that has its defaults, for a spawn or an exchange.
// Stores a at b bytes past the address in `to`. The detail is its kNotNull, if it has one.
Step ForStore(ScalarType scalar);
ORRERY_STEP(Close);  // Ends the write begun by the Open that set `to`.
ORRERY_STEP(CloseResource);
ORRERY_STEP(Rename);  // Entity a gets the name in b. If `c` is 1, it counts as touched.

// Fails if this cell of the entity in a was already written, unless both writes add. The detail is
// the node, b has the element, and `to` has the discriminant. `c` is 1 if this write adds.
ORRERY_STEP(Claim);
ORRERY_STEP(ForgetClaims);

struct Change {
  std::vector<ComponentId> added;
  std::vector<std::uint32_t> scratches;  // One for each added component.
  std::vector<ComponentId> removed = {};
  Span name = {};
};
ORRERY_STEP(Spawn);     // A Change, and the name in a. `to` gets the entity.
ORRERY_STEP(Exchange);  // Applies a Change to entity a: adds what it lacks, removes what it has.
ORRERY_STEP(Destroy);   // a
ORRERY_STEP(Emit);      // A Change that adds the event.

// A statement for the vectorized executor.
struct Bulk {
  const BoundStatement* statement;
  ComponentMask written;
  bool last;  // Nothing follows it in the program.
};
// `c` is 1 if the statement can cover only the entity in a. For a spawn, `to` may get the entity.
ORRERY_STEP(RunBulk);

}  // namespace orrery::internal::vm::steps
