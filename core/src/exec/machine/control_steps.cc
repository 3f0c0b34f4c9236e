// Jumps, loops and calls.

#include "eval/random.h"
#include "exec/machine/machine.h"
#include "exec/machine/steps.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "storage/query/same_values.h"

namespace orrery::internal::vm::steps {
namespace {

bool IsTrue(const Register& value) { return !value.null && value.As<Flag>() != 0; }

[[gnu::always_inline]] inline Address BeginRound(Address at, Register* r, Machine& m,
                                                 std::uint64_t round) {
  const Loop& loop = at->Detail<Loop>();
  r[loop.key].Set(KeyOfRound(r[loop.outer_key].bits, loop.salt, round));
  m.Enter(at);
  Spend(loop.work);
  return at + at->c;
}

void Prefetch(const Loop& loop, Entity agent, Machine& m) {
  const Location location = m.state().entities.Find(agent);
  for (const std::uint32_t place : loop.places) {
    if (const PageCache::Page* page = m.pages().Find(place, location);
        page != nullptr && page->data != nullptr)
      __builtin_prefetch(page->Cell(location));
  }
}

}  // namespace

Address Stop(Address /*at*/, Register* /*r*/, Machine& /*m*/) { return nullptr; }

Address EndScript(Address /*at*/, Register* /*r*/, Machine& m) {
  m.effects().returned = true;
  return nullptr;
}

ORRERY_STEP(Yield) { return at + 1; }
ORRERY_STEP(Jump) { return at + at->c; }
ORRERY_STEP(JumpIfTrue) { return IsTrue(r[at->a]) ? at + at->c : Go(at, r, m); }
ORRERY_STEP(JumpUnlessTrue) { return IsTrue(r[at->a]) ? Go(at, r, m) : at + at->c; }
ORRERY_STEP(JumpIfNull) { return r[at->a].null ? at + at->c : Go(at, r, m); }
ORRERY_STEP(JumpUnlessNull) { return r[at->a].null ? Go(at, r, m) : at + at->c; }

ORRERY_STEP(JumpIfDiffers) {
  const Register& a = r[at->a];
  const Register& b = r[at->b];
  const bool same = IsText(m.program().lanes[at->a])
                        ? a.As<std::string_view>() == b.As<std::string_view>()
                        : a.bits == b.bits;
  return a.null == b.null && (a.null || same) ? Go(at, r, m) : at + at->c;
}

ORRERY_STEP(JumpIfAbove) { return r[at->a].bits > r[at->b].bits ? at + at->c : Go(at, r, m); }

ORRERY_STEP(Guard) {
  m.set_handler(at + at->c);
  return Go(at, r, m);
}

ORRERY_STEP(JumpIfMemo) {
  if (m.MemoHolds(at->a)) return at + at->c;
  m.space().memos[at->a] = true;
  return Go(at, r, m);
}

ORRERY_STEP(ForgetMemos) {
  for (const std::uint32_t memo : at->Detail<std::vector<std::uint32_t>>())
    m.space().memos[memo] = false;
  return Go(at, r, m);
}

// A procedure has its own registers. They are saved on the stack only for a recursive call.
ORRERY_STEP(Call) {
  const CallSite& call = at->Detail<CallSite>();
  const Unit& unit = *call.unit;
  const std::vector<Lane>& lanes = m.program().lanes;
  Workspace& space = m.space();
  m.Enter(at);
  Spend(64 + 4 * unit.locals.size());
  if (space.frames.size() == kMaxCallDepth)
    Fail(Reason::kLimitExceeded, "calls are nested more than ", kMaxCallDepth, " deep");
  const std::size_t height = space.stack.size();
  if (space.calls[unit.number] > 0) {
    for (const Reg local : unit.locals) space.stack.Push(r[local], lanes[local]);
  }
  const std::size_t first = space.stack.size();
  for (const Reg argument : call.arguments) space.stack.Push(r[argument], lanes[argument]);
  for (std::size_t i = 0; i < unit.arguments.size(); ++i)
    m.Assign(unit.arguments[i], space.stack[first + i]);
  space.stack.Truncate(first);
  space.frames.push_back({&unit, at + 1, height, m.worlds().size()});
  ++space.calls[unit.number];
  r[unit.key].Set(KeyOfRound(r[at->a].bits, call.salt, 0));
  return &m.program().code[unit.entry];
}

ORRERY_STEP(Return) {
  Workspace& space = m.space();
  const Workspace::Frame frame = space.frames.back();
  m.Enter(at);
  if (--space.calls[frame.unit->number] > 0) {
    std::size_t from = frame.stack;
    for (const Reg local : frame.unit->locals) m.Assign(local, space.stack[from++]);
    // The restored registers included the memos' results, so invalidate the memos.
    std::fill(space.memos.begin(), space.memos.end(), false);
  }
  space.stack.Truncate(frame.stack);
  m.worlds().resize(frame.worlds);
  space.frames.pop_back();
  return frame.back;
}

ORRERY_STEP(Refuse) {
  const Refusal& refusal = at->Detail<Refusal>();
  m.Enter(at);
  const absl::Status error =
      MakeError(refusal.reason,
                r[at->a].null ? refusal.message : Excerpt(r[at->a].As<std::string_view>(), 1000));
  const bool is_public = refusal.is_public && m.environment().for_player();
  Throw(m.source().Pointing(refusal.span, is_public ? MadePublic(error) : error));
}

ORRERY_STEP(BeginRounds) {
  const Register& count = r[at->a];
  if (count.null || count.bits > kMaxRepeatRounds) [[unlikely]] {
    m.Enter(at);
    m.source().Fail(at->Detail<Span>(),
                    !count.null && count.As<std::int64_t>() > 0 ? Reason::kLimitExceeded
                                                                : Reason::kInvalidValue,
                    "REPEAT takes from 0 to ", kMaxRepeatRounds, " rounds, not ",
                    m.ValueOf(at->a).ToString());
  }
  m.ExpectRounds(count.bits);
  r[at->to].Set(0);
  return at + at->c;
}

ORRERY_STEP(NextRound) {
  if (r[at->to].bits >= r[at->a].bits) return Go(at, r, m);
  return BeginRound(at, r, m, r[at->to].bits++);
}

ORRERY_STEP(NextIndex) { return ++r[at->to].bits < r[at->a].bits ? at + at->c : Go(at, r, m); }

ORRERY_STEP(NextAgent) {
  ValueStack& stack = m.space().stack;
  const EntityIndex& entities = m.state().entities;
  constexpr std::size_t kLead = 8;
  const bool many = entities.slots() > kPageRows;
  for (std::uint64_t& next = r[at->a].bits; next < r[at->b].bits;) {
    if (next + kLead < r[at->b].bits) entities.Prefetch(stack[next + kLead].As<Entity>());
    if (many && next + kLead / 2 < r[at->b].bits)
      Prefetch(at->Detail<Loop>(), stack[next + kLead / 2].As<Entity>(), m);
    const Entity agent = stack[next++].As<Entity>();
    if (!entities.Find(agent)) continue;
    r[at->to].Set(agent);
    return BeginRound(at, r, m, agent.bits());
  }
  return Go(at, r, m);
}

ORRERY_STEP(MarkWorlds) {
  r[at->to].Set(m.worlds().size());
  return Go(at, r, m);
}

ORRERY_STEP(KeepWorld) {
  // Switch the undo log to a copy first: its records hold addresses, which copying the state would
  // make stale.
  m.BeginWrite(at).store().undo.CopyState();
  Spend(64 * m.state().archetypes.size());
  m.worlds().resize(r[at->a].bits);
  m.worlds().push_back(std::make_unique<const State>(m.state()));
  m.EndWrite();
  return at + 1;
}

ORRERY_STEP(JumpIfChanged) {
  m.Enter(at);
  return SameValues(*m.worlds()[r[at->a].bits], m.state()) ? at + 1 : at + at->c;
}

ORRERY_STEP(ForgetWorlds) {
  m.worlds().resize(r[at->a].bits);
  return at + 1;
}

}  // namespace orrery::internal::vm::steps
