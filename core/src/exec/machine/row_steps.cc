// Steps that find, list, sort and aggregate rows.

#include <algorithm>
#include <numeric>

#include "eval/operations.h"
#include "eval/transfer.h"
#include "eval/weights.h"
#include "exec/machine/machine.h"
#include "exec/machine/steps.h"
#include "exec/machine/strips.h"
#include "exec/query/select.h"

namespace orrery::internal::vm::steps {
namespace {

constexpr std::uint64_t kAllRows = -1;

// The value of an OFFSET or a LIMIT, which must not be negative.
std::uint64_t CountIn(const Register& count, std::uint64_t if_null) {
  return count.null ? if_null : count.bits;
}

// Prepares the environment for the vectorized executor, and frees its subquery results afterwards.
class Bulkwise {
 public:
  Bulkwise(Address at, Machine& machine) : machine_(machine) {
    const List& list = at->Detail<List>();
    Environment& environment = machine.environment();
    machine.Enter(at);
    machine.evaluator();
    environment.subqueries.resize(list.subqueries.empty() ? 0 : list.subqueries.back() + 1);
    for (const std::uint32_t number : list.subqueries)
      RunSubquery(*list.statement, number, environment);
    environment.salt = machine.registers()[at->b].bits;
  }
  Bulkwise(const Bulkwise&) = delete;
  Bulkwise& operator=(const Bulkwise&) = delete;
  ~Bulkwise() {
    machine_.environment().subqueries.clear();
    machine_.environment().salt = 0;
    // A grid may have given pages versions, which the next write must clear, so drop the cached
    // pages.
    machine_.pages().Forget();
  }

 private:
  Machine& machine_;
};

void PushBlock(const Block& block, std::size_t width, ValueStack& stack) {
  const std::size_t first = stack.size();
  const std::size_t rows = block.rows();
  Spend(4 * rows * width);
  stack.Extend(rows * width);
  for (std::size_t i = 0; i < width; ++i) {
    const Column& column = block.columns[i];
    WithScalar(column.type.scalar, [&]<class T>() {
      for (std::size_t row = 0, to = first + i; row < rows; ++row, to += width) {
        if (column.IsNull(row)) {
          stack[to].SetNull();
        } else if constexpr (std::is_trivially_copyable_v<T>) {
          stack[to].Set(CellOf<T>(column, row));
        } else {
          stack.SetText(to, CellOf<T>(column, row));
        }
      }
    });
  }
}

int CompareRows(const List& list, const Register* a, const Register* b) {
  for (const SortKey& key : list.select->order) {
    const Register& x = a[key.value];
    const Register& y = b[key.value];
    const int order = x.null || y.null
                          ? (int{x.null} - int{y.null}) * (key.nulls_first ? -1 : 1)
                          : WithLane(list.select->values[key.value]->lane, [&]<class T>() {
                              return CompareValues(x.As<T>(), y.As<T>(), key.descending);
                            });
    if (order != 0) return order;
  }
  return 0;
}

// Keeps only `rows` of the list at `mark`, in that order.
void Reorder(ValueStack& stack, std::size_t mark, std::size_t width,
             std::span<const std::uint32_t> rows) {
  Register* const sorted = stack.Extend(rows.size() * width);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&stack[mark + rows[i] * width], width, sorted + i * width);
  std::copy_n(sorted, rows.size() * width, stack.From(mark).data());
  rows.empty() ? stack.Truncate(mark) : stack.Shorten(mark + rows.size() * width);
}

void LoadRow(const List& list, std::size_t first, Machine& m) {
  for (const Reg to : list.values) m.Assign(to, m.space().stack[first++]);
}

template <class T, bool kSpread>
ORRERY_STEP(Accumulate) {
  if (!r[at->a].null) {
    Totals& totals = m.space().totals[at->to];
    ++totals.count;
    kSpread ? totals.AddToSpread(r[at->a].As<T>()) : totals.AddToSum(r[at->a].As<T>());
  }
  return Go(at, r, m);
}

ORRERY_STEP(CountValue) {
  m.space().totals[at->to].count += r[at->a].null ? 0 : 1;
  return Go(at, r, m);
}

template <class T, bool kGreatest>
ORRERY_STEP(KeepExtreme) {
  const Register& value = r[at->a];
  const Register& best = r[at->to];
  if (!value.null && (best.null || (kGreatest ? SortsBefore(best.As<T>(), value.As<T>())
                                              : SortsBefore(value.As<T>(), best.As<T>())))) {
    m.Enter(at);
    m.Assign(at->to, value);
  }
  return Go(at, r, m);
}

Search& SearchOf(Address at, Machine& m) {
  m.Enter(at);
  m.set_handler(nullptr);
  return m.SearchAt(at->b);
}

}  // namespace

ORRERY_STEP(Find) { return SearchOf(at, m).Find(m) ? Go(at, r, m) : at + at->c; }

ORRERY_STEP(CountRows) {
  Register& count = r[at->to];
  if (!SearchOf(at, m).Count(m, at->a == 1 ? 1 : kAllRows / 2, count.bits)) return at + at->c;
  count.Set(at->a == 1 ? count.bits > 0 : count.bits);
  return Go(at, r, m);
}

ORRERY_STEP(PickRow) {
  const std::optional<Entity> picked = SearchOf(at, m).Pick(m, r[at->a].bits);
  if (!picked.has_value()) return at + at->c;
  r[at->to].Set(*picked, !*picked);
  return Go(at, r, m);
}

ORRERY_STEP(NextRow) {
  const Search::Found* found = m.SearchAt(at->b).Next();
  if (found == nullptr) return Go(at, r, m);
  r[at->to].Set(found->entity);
  Spend(-at->c);  // The length of the loop.
  return at + at->c + (found->sure ? at->a : 0);
}

ORRERY_STEP(TakeOnlyFound) {
  const std::span<const Search::Found> found = m.SearchAt(at->b).found();
  if (found.size() > 1 || (!found.empty() && !found[0].sure)) return Go(at, r, m);
  found.empty() ? r[at->to].SetNull() : r[at->to].Set(found[0].entity);
  return at + at->c;
}

ORRERY_STEP(PickFound) {
  const std::span<const Search::Found> found = m.SearchAt(at->b).found();
  if (!std::ranges::all_of(found, &Search::Found::sure)) return Go(at, r, m);
  found.empty()
      ? r[at->to].SetNull()
      : r[at->to].Set(found[static_cast<std::size_t>(ToBelow(r[at->a].bits, found.size()))].entity);
  return at + at->c;
}

ORRERY_STEP(AddUpStrips) {
  return AddUp(at->Detail<StripProgram>(), m.SearchAt(at->b).found(), m) ? at + at->c
                                                                         : Go(at, r, m);
}

ORRERY_STEP(PushFound) {
  const std::span<const Search::Found> found = m.SearchAt(at->b).found();
  Register* to = m.space().stack.Extend(found.size());
  for (const Search::Found& one : found) to++->Set(one.entity);
  return Go(at, r, m);
}

ORRERY_STEP(Mark) {
  r[at->to].Set(m.space().stack.size());
  return Go(at, r, m);
}

ORRERY_STEP(MarkAgents) {
  m.ExpectRounds(m.space().stack.size() - r[at->a].bits);
  return Mark(at, r, m);
}

ORRERY_STEP(Truncate) {
  m.space().stack.Truncate(r[at->a].bits);
  return Go(at, r, m);
}

ORRERY_STEP(Push) {
  const List& list = at->Detail<List>();
  ValueStack& stack = m.space().stack;
  m.Enter(at);
  for (const Reg from : list.values) stack.Push(r[from], m.program().lanes[from]);
  if (at->c == 0) return Go(at, r, m);
  const Wide wanted =
      Wide{std::min(list.most, CountIn(r[at->to], kAllRows))} + CountIn(r[at->b], 0);
  return stack.size() - r[at->a].bits >= wanted * list.values.size() ? at + at->c : Go(at, r, m);
}

ORRERY_STEP(Select) {
  const List& list = at->Detail<List>();
  const Bulkwise bulkwise(at, m);
  RunSelect(
      *list.select, m.environment(),
      [&](const Block& block) { PushBlock(block, list.values.size(), m.space().stack); },
      list.most);
  return at + 1;
}

ORRERY_STEP(Arrange) {
  const List& list = at->Detail<List>();
  Workspace& space = m.space();
  const std::size_t mark = r[at->a].bits;
  const std::size_t width = list.values.size();
  const std::size_t count = (space.stack.size() - mark) / width;
  const std::size_t skipped = std::min(CountIn(r[at->b], 0), count);
  const std::size_t kept = std::min({CountIn(r[at->to], kAllRows), list.most, count - skipped});
  m.Enter(at);
  std::vector<std::uint32_t>& rows = space.places;
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), 0);
  const Register* const first = space.stack.From(mark).data();
  const auto before = [&](std::uint32_t a, std::uint32_t b) {
    Spend(8);
    const int order = CompareRows(list, first + a * width, first + b * width);
    return order != 0 ? order < 0 : a < b;
  };
  if (!list.select->order.empty()) {
    skipped + kept < count / 4 + 2
        ? std::partial_sort(rows.begin(), rows.begin() + skipped + kept, rows.end(), before)
        : std::sort(rows.begin(), rows.end(), before);
  }
  Reorder(space.stack, mark, width, std::span(rows).subspan(skipped, kept));
  return at + 1;
}

// The keys are uniform, so a counting sort on their top bits nearly sorts them. An insertion sort
// finishes the job.
ORRERY_STEP(Shuffle) {
  const Node& random = at->Detail<Node>();
  Workspace& space = m.space();
  const std::span<Register> list = space.stack.From(r[at->a].bits);
  if (list.size() < 2) return at + 1;
  m.Enter(at);
  Spend(16 * list.size());
  if (list.size() > space.keys.capacity()) ExpectRoomFor(2 * list.size() * sizeof(space.keys[0]));
  constexpr int kBitsOfUnit = 53;
  const int shift = kBitsOfUnit - std::bit_width(list.size());
  const auto key_of = [key = r[at->b].bits, salt = random.salt](const Register& entity) {
    return SaltedDraw(key, salt, entity.bits, 0) >> (64 - kBitsOfUnit);
  };
  std::vector<std::uint32_t>& places = space.places;
  places.assign(std::size_t{1} << (kBitsOfUnit - shift), 0);
  for (const Register& entity : list) ++places[key_of(entity) >> shift];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  space.keys.resize(list.size());
  const auto keyed = space.keys.data();
  for (const Register& entity : list) {
    const std::uint64_t key = key_of(entity);
    keyed[places[key >> shift]++] = {key, entity.bits};
  }
  for (std::size_t i = 1; i < list.size(); ++i) {
    for (std::size_t j = i; j > 0 && keyed[j].first < keyed[j - 1].first; --j)
      std::swap(keyed[j], keyed[j - 1]);
  }
  for (std::size_t i = 0; i < list.size(); ++i) list[i].bits = keyed[i].second;
  return at + 1;
}

ORRERY_STEP(KeepFirstColumn) {
  ValueStack& stack = m.space().stack;
  const std::span<Register> list = stack.From(r[at->a].bits);
  const std::size_t rows = list.size() / at->b;
  for (std::size_t row = 0; row < rows; ++row) list[row] = list[row * at->b];
  stack.Truncate(r[at->a].bits);
  stack.Extend(rows);
  return Go(at, r, m);
}

ORRERY_STEP(NextListed) {
  const List& list = at->Detail<List>();
  if (r[at->a].bits >= r[at->b].bits) return Go(at, r, m);
  m.Enter(at);
  Spend(16 * list.values.size());
  LoadRow(list, r[at->a].bits, m);
  r[at->a].bits += list.values.size();
  return at + at->c;
}

ORRERY_STEP(LastListed) {
  const List& list = at->Detail<List>();
  if (r[at->a].bits >= r[at->b].bits) return Go(at, r, m);
  LoadRow(list, r[at->b].bits -= list.values.size(), m);
  return at + at->c;
}

ORRERY_STEP(TakeValue) {
  const List& list = at->Detail<List>();
  ValueStack& stack = m.space().stack;
  const std::size_t mark = r[at->a].bits;
  m.Enter(at);
  if (stack.size() - mark > list.values.size()) [[unlikely]] {
    m.source().Fail(list.span, Reason::kInvalidValue,
                    "this subquery gives more than one row; add LIMIT 1 or an aggregate");
  }
  for (std::uint32_t i = 0; i < at->b; ++i)
    m.Assign(at->to + i, stack.size() > mark ? stack[mark + i] : r[kNothing]);
  return Truncate(at, r, m);
}

ORRERY_STEP(TakeExists) {
  r[at->to].Set(m.space().stack.size() > r[at->a].bits);
  return Truncate(at, r, m);
}

ORRERY_STEP(TakeMember) {
  const std::size_t width = at->Detail<List>().values.size();
  const std::span<const Register> list = m.space().stack.From(r[at->a].bits);
  const Register& sought = r[at->b];
  bool found = false;
  bool unknown = false;
  WithLane(m.program().lanes[at->b], [&]<class T>() {
    for (std::size_t i = 0; i < list.size() && !found; i += width) {
      unknown |= sought.null || list[i].null;
      found = !sought.null && !list[i].null && list[i].As<T>() == sought.As<T>();
    }
  });
  r[at->to].Set(found, !found && unknown);
  return Truncate(at, r, m);
}

ORRERY_STEP(TakePick) {
  const std::size_t width = at->Detail<List>().values.size();
  const std::span<const Register> list = m.space().stack.From(r[at->a].bits);
  const std::uint64_t bits = r[at->b].bits;
  std::optional<std::size_t> row;
  if (width > 1) {
    row = DrawWeighted(bits, list.size() / width,
                       [&](std::size_t i) { return list[i * width + 1].As<double>(); });
  } else if (!list.empty()) {
    row = static_cast<std::size_t>(ToBelow(bits, list.size()));
  }
  r[at->to].Copy(row.has_value() ? list[*row * width] : r[kNothing]);
  return Truncate(at, r, m);
}

ORRERY_STEP(ClearTotals) {
  std::fill_n(m.space().totals.begin() + at->to, at->b, Totals());
  return Go(at, r, m);
}

Step ForAccumulate(const Aggregate& aggregate) {
  using enum Aggregate::Kind;
  const Aggregate::Kind kind = aggregate.kind;
  if (kind == kCount) return CountValue;
  return WithLane(aggregate.argument->lane, [&]<class T>() -> Step {
    if constexpr (std::is_arithmetic_v<T>) {
      if (kind != kMin && kind != kMax)
        return kind >= kStddev ? Accumulate<T, true> : Accumulate<T, false>;
    }
    return kind == kMax ? KeepExtreme<T, true> : KeepExtreme<T, false>;
  });
}

ORRERY_STEP(FinishTotals) {
  const Aggregate& aggregate = at->Detail<Aggregate>();
  const Totals& totals = m.space().totals[at->a];
  if (aggregate.kind == Aggregate::Kind::kCount) {
    r[at->to].Set(totals.count);
  } else if (aggregate.kind == Aggregate::Kind::kSum && aggregate.scalar == ScalarType::kF64) {
    r[at->to].Set(totals.sum, totals.count == 0);
  } else if (aggregate.scalar == ScalarType::kF64) {
    const std::optional<double> number = totals.AsFloat(aggregate);
    r[at->to].Set(number.value_or(0), !number.has_value());
  } else {
    m.Enter(at);
    const std::optional<Wide> number = totals.AsInteger(aggregate);
    r[at->to].Set(static_cast<std::uint64_t>(number.value_or(0)), !number.has_value());
  }
  return Go(at, r, m);
}

ORRERY_STEP(ClearStatistic) {
  m.space().statistics[at->c].Clear();
  return Go(at, r, m);
}

ORRERY_STEP(AddToStatistic) {
  m.Enter(at);
  Statistic& statistic = m.space().statistics[at->c];
  const std::size_t before = statistic.bytes();
  statistic.Add(at->Detail<Aggregate>(), m.ValueOf(at->a), m.ValueOf(at->b));
  if (statistic.bytes() > before) m.Account();
  return at + 1;
}

ORRERY_STEP(FinishStatistic) {
  m.Enter(at);
  m.Set(at->to, m.space().statistics[at->c].Result(at->Detail<Aggregate>()));
  return at + 1;
}

ORRERY_STEP(JumpUnlessOutput) { return m.effects().emit.has_value() ? Go(at, r, m) : at + at->c; }

ORRERY_STEP(Output) {
  const Bulkwise bulkwise(at, m);
  StreamSelect(*at->Detail<List>().select, m.environment(), *m.effects().emit);
  return at + 1;
}

ORRERY_STEP(OutputRow) {
  const List& list = at->Detail<List>();
  m.Enter(at);
  Table row;
  row.columns.reserve(list.values.size());
  for (const BoundSelect::Output& output : list.select->outputs) {
    const Register& held = r[list.values[output.first]];
    const Flag null = held.null;
    WithLane(LaneOf(output.type.scalar), [&]<class T>() {
      const T value = held.null ? T() : held.As<T>();
      AppendSlice({.data = &value, .nulls = &null}, 1,
                  row.columns.emplace_back(Column{output.name, output.type}));
    });
  }
  (*m.effects().emit)(std::move(row));
  return at + 1;
}

}  // namespace orrery::internal::vm::steps
