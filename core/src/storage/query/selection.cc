#include "storage/query/selection.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <optional>

#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::internal {
namespace {

using Kind = Predicate::RowTest::Kind;
using Indices = std::vector<std::uint32_t>;

// A test of rows, with all that it needs looked up.
class Tester {
 public:
  Tester(const State& state, const Predicate::RowTest& test)
      : test_(test), alive_(state.entities.alive()) {
    const Catalog& catalog = *state.catalog;
    if (test.kind == Kind::kHolds) {
      const std::vector<ComponentId> ids = catalog.Expand(catalog[test.component]);
      for (const ComponentId id : ids) tables_.push_back(state.SideTableOf(id));
      Spend(16 * ids.size());
      memory_.Add(ids.size() * sizeof(void*));
    } else if (test.kind == Kind::kRefers) {
      FindHolders(state);
    } else {
      marks_ = &state.SideStorageOf(test.component).marks;
    }
  }

  bool PassesAll() const { return tables_.size() == 1 && tables_.front()->size() == alive_; }

  // A bit for each of up to 64 entities.
  std::uint64_t Bits(std::span<const std::uint32_t> indices) const {
    Spend(128 * (1 + tables_.size()));
    std::uint64_t bits = 0;
    const auto add = [&](auto passes) {
      for (std::size_t i = 0; i < indices.size(); ++i)
        bits |= std::uint64_t{passes(indices[i])} << i;
    };
    switch (test_.kind) {
      case Kind::kHolds:
        for (const SideTable* table : tables_)
          bits |= table->size() == alive_ ? ~bits : table->HasEach(indices);
        break;
      case Kind::kToggled:
        add([&](std::uint32_t i) { return marks_->toggled(i) > test_.argument; });
        break;
      case Kind::kChanged:
        add([&](std::uint32_t i) { return marks_->changed(i) > test_.argument; });
        break;
      case Kind::kRefers:
        add([&](std::uint32_t i) {
          return std::binary_search(holders_.begin(), holders_.end(), i);
        });
    }
    return bits;
  }

  // A superset of the living entities that pass, or nothing if it has more than `most`.
  std::optional<Indices> Candidates(std::size_t most) const {
    Spend(most);
    Indices found;
    if (marks_ != nullptr) {
      return marks_->Collect(test_.argument, most, found) ? std::optional(found) : std::nullopt;
    }
    std::size_t count = holders_.size();
    for (const SideTable* table : tables_) count += table->size();
    if (count > most) return std::nullopt;
    found = holders_;
    for (const SideTable* table : tables_)
      table->ForEach([&](std::uint32_t i) { found.push_back(i); });
    return found;
  }

 private:
  void FindHolders(const State& state) {
    const ComponentId wanted = test_.component;
    for (const ComponentType* type : state.catalog->referrers()) {
      if (type->resource) continue;
      if (wanted != ComponentId::kNone && type->id != wanted && type->family != wanted) continue;
      for (std::size_t slot = 0; slot < type->references.size(); ++slot) {
        const Indices some = state.HoldersOf(Entity::FromBits(test_.argument), *type, slot);
        memory_.Add(some.size() * sizeof(std::uint32_t));
        holders_.insert(holders_.end(), some.begin(), some.end());
      }
    }
    std::sort(holders_.begin(), holders_.end());
  }

  Predicate::RowTest test_;
  std::uint32_t alive_;
  std::vector<const SideTable*> tables_;
  const ChangeMarks* marks_ = nullptr;
  Indices holders_;
  MemoryCharge memory_;
};

class Selector {
 public:
  Selector(const State& state, const Predicate& predicate) : state_(state), predicate_(predicate) {
    testers_.reserve(predicate.tests().size());
    for (const Predicate::RowTest& test : predicate.tests()) testers_.emplace_back(state, test);
  }

  std::vector<PageRows> All() const {
    const ArchetypeList matches = state_.Match(predicate_);
    if (predicate_.by_row()) {
      if (const std::optional<Indices> few = Few(*matches)) return Among(*few);
    }
    std::vector<PageRows> pages;
    pages.reserve(matches->size());
    for (const ArchetypeId id : *matches) {
      for (std::uint32_t page = 0; page < state_[id].pages_in_use(); ++page) {
        pages.push_back({id, page, state_[id].RowsIn(page)});
      }
    }
    if (predicate_.by_row()) Sift(pages);
    return pages;
  }

  std::vector<PageRows> Among(const Indices& indices) const {
    // By chunk, then row.
    std::vector<std::uint32_t> places;
    places.reserve(indices.size());
    for (const std::uint32_t index : indices) {
      const Location location = state_.entities.LocationAt(index);
      places.push_back(location.chunk() * kPageRows + location.row());
    }
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    std::vector<PageRows> pages;
    pages.reserve(std::min(places.size(), state_.chunks.size()));
    for (auto next = places.begin(); next != places.end();) {
      const std::uint32_t chunk = *next / kPageRows;
      const auto end = std::find_if(
          next, places.end(), [&](std::uint32_t place) { return place / kPageRows != chunk; });
      PageRows& page =
          pages.emplace_back(PageRows{state_.chunks[chunk].archetype, state_.chunks[chunk].page,
                                      static_cast<std::uint32_t>(end - next)});
      page.rows.reserve(page.count);
      for (; next != end; ++next) page.rows.push_back(*next % kPageRows);
    }
    const auto before = [&](const PageRows& a, const PageRows& b) {
      return a.archetype == b.archetype ? a.page < b.page
                                        : state_[a.archetype].order < state_[b.archetype].order;
    };
    if (!std::is_sorted(pages.begin(), pages.end(), before))
      std::sort(pages.begin(), pages.end(), before);
    Sift(pages);
    return pages;
  }

 private:
  std::optional<Indices> Few(const std::vector<ArchetypeId>& matches) const {
    // Finding an entity's row and sorting it costs about as much as testing this many rows.
    constexpr std::size_t kRowsForOne = 32;
    std::size_t rows = 0;
    for (const ArchetypeId id : matches) rows += state_[id].size;
    std::optional<Indices> fewest;
    for (const std::size_t test : predicate_.NecessaryTests()) {
      if (auto found = testers_[test].Candidates(fewest ? fewest->size() : rows / kRowsForOne)) {
        fewest = std::move(found);
      }
    }
    return fewest;
  }

  void Sift(std::vector<PageRows>& pages) const {
    std::optional<ArchetypeId> judged;
    auto verdict = Predicate::Verdict::kNo;
    for (PageRows& page : pages) {
      if (std::exchange(judged, page.archetype) != page.archetype)
        verdict = predicate_.Judge(*state_.catalog, state_.graph.Components(page.archetype));
      if (verdict == Predicate::Verdict::kNo) page.count = 0;
      if (verdict == Predicate::Verdict::kByRow && !AllPass(page)) TestRows(page);
    }
    std::erase_if(pages, [](const PageRows& page) { return page.count == 0; });
  }

  // Whether every test is true for all entities, and the predicate then holds.
  bool AllPass(const PageRows& page) const {
    return std::all_of(testers_.begin(), testers_.end(), std::mem_fn(&Tester::PassesAll)) &&
           predicate_.Evaluate(*state_.catalog, state_.graph.Components(page.archetype),
                               [](std::size_t) { return ~std::uint64_t{0}; }) != 0;
  }

  void TestRows(PageRows& page) const {
    const std::uint32_t* all = state_[page.archetype].IndicesIn(page.page);
    std::array<std::uint16_t, kPageRows> kept;
    std::uint32_t count = 0;
    bool all_pass = true;  // While this is true, `kept` is not filled in.
    for (std::uint32_t first = 0; first < page.count; first += 64) {
      const std::size_t length = std::min(64U, page.count - first);
      const auto row = [&](std::size_t i) { return page.At(first + i).row % kPageRows; };
      std::array<std::uint32_t, 64> picked;
      for (std::size_t i = 0; !page.rows.empty() && i < length; ++i) picked[i] = all[row(i)];
      const std::span indices(page.rows.empty() ? all + first : picked.data(), length);
      std::uint64_t bits =
          predicate_.Evaluate(*state_.catalog, state_.graph.Components(page.archetype),
                              [&](std::size_t test) { return testers_[test].Bits(indices); });
      const std::uint64_t in_use = ~std::uint64_t{0} >> (64 - length);
      if (all_pass && (bits & in_use) == in_use) continue;
      for (; all_pass && count < first; ++count)
        kept[count] = static_cast<std::uint16_t>(page.At(count).row % kPageRows);
      all_pass = false;
      for (bits &= in_use; bits != 0; bits &= bits - 1) {
        kept[count++] = static_cast<std::uint16_t>(row(std::countr_zero(bits)));
      }
    }
    if (all_pass) return;
    page.rows.assign(kept.begin(), kept.begin() + count);
    page.count = count;
  }

  const State& state_;
  const Predicate& predicate_;
  std::vector<Tester> testers_;
};

}  // namespace

std::vector<PageRows> SelectRows(const State& state, const Predicate& predicate) {
  return Selector(state, predicate).All();
}

std::vector<PageRows> SelectAmong(const State& state, const Predicate& predicate,
                                  std::span<const Entity> entities) {
  Indices indices;
  for (const Entity entity : entities) {
    if (state.entities.Find(entity)) indices.push_back(entity.index());
  }
  return Selector(state, predicate).Among(indices);
}

std::vector<Entity> SelectEntities(const State& state, const Predicate& predicate) {
  std::vector<Entity> entities;
  for (const PageRows& page : SelectRows(state, predicate)) {
    for (std::size_t i = 0; i < page.count; ++i)
      entities.push_back(state.entities.At(state.IndexAt(page.At(i))));
  }
  return entities;
}

RangeCutter::RangeCutter(const State& state, std::span<const ComponentId> components)
    : state_(state) {
  for (const ComponentId id : components) {
    if (state.SideTableOf(id) != nullptr) sides_.push_back(id);
  }
}

RowRange RangeCutter::Cut(const PageRows& page, std::size_t from) const {
  const RowAddress first = page.At(from);
  std::size_t count = page.count - from;
  // Rows are sorted, so a prefix is contiguous if its last row is in the expected place. Find the
  // longest such prefix by exponential search.
  const auto in_line = [&](std::size_t length) {
    return length <= count && page.At(from + length - 1).row == first.row + length - 1;
  };
  if (!in_line(count)) {
    std::size_t length = 1;
    while (in_line(2 * length)) length *= 2;
    for (std::size_t step = length / 2; step > 0; step /= 2)
      length += in_line(length + step) ? step : 0;
    count = length;
  }
  const std::uint32_t* indices =
      state_[page.archetype].IndicesIn(page.page) + first.row % kPageRows;
  for (std::size_t i = 0; i < sides_.size() && count > 1; ++i)
    count = state_.SideTableOf(sides_[i])->RunLength({indices, count});
  return {first, static_cast<std::uint32_t>(count)};
}

RowRanges RangeCutter::CutAll(std::span<const PageRows> pages) const {
  RowRanges ranges;
  for (const PageRows& page : pages) {
    Spend(page.count);
    for (std::size_t done = 0; done < page.count; done += ranges.back().count)
      ranges.push_back(Cut(page, done));
  }
  return ranges;
}

}  // namespace orrery::internal
