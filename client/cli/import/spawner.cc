#include "import/spawner.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::cli {
namespace {

using internal::Op;
using internal::Step;

bool IsKind(const Filling& filling) { return filling.target->schema.members.has_value(); }

bool NamesRows(const Column& column) {
  if (column.type.scalar != ScalarType::kEntity) return false;
  const std::span<const Entity> entities = column.Values<Entity>();
  return std::any_of(entities.begin(), entities.end(), internal::IsPlaceholder);
}

Step StepOn(Op op, const Filling& filling, std::uint32_t first, std::vector<Column> columns) {
  Step step{.op = op, .rows = filling.rows.size()};
  for (const std::uint16_t row : filling.rows) step.entities.emplace_back(first + row + 1, 0);
  step.values.push_back({{.name = filling.target->name}, std::move(columns)});
  return step;
}

void CheckKind(std::span<const Target* const> held, std::uint64_t line) {
  const auto kind = std::find_if(held.begin(), held.end(),
                                 [](auto* target) { return target->schema.members.has_value(); });
  if (kind == held.end()) return;
  const auto refuse = [&](const char* why, const std::string& name) {
    internal::Fail(Reason::kKindMismatch, "line ", line, " is of the kind ", (*kind)->name,
                   ", which ", why, name);
  };
  const std::vector<KindMember>& members = *(*kind)->schema.members;
  for (const Target* target : held) {
    const auto is_it = [&](const KindMember& member) {
      return member.component == target->schema.name;
    };
    if (target != *kind && std::none_of(members.begin(), members.end(), is_it))
      refuse("can't have ", target->name);
  }
  for (const KindMember& member : members) {
    const auto is_it = [&](const Target* target) {
      return member.component == target->schema.name;
    };
    if (member.presence == Presence::kRequired && std::none_of(held.begin(), held.end(), is_it))
      refuse("requires ", member.component);
  }
}

// The rows at which the set of components changes, and the number of rows.
std::vector<std::size_t> EndsOfRuns(std::span<const Filling> fillings, std::size_t rows) {
  std::vector<bool> changes(rows + 1);
  changes[rows] = true;
  for (const Filling& filling : fillings) {
    for (std::size_t i = 0; filling.rows.size() < rows && i < filling.rows.size(); ++i) {
      const std::size_t row = filling.rows[i];
      if (i == 0 || filling.rows[i - 1] + 1U != row) changes[row] = true;
      if (i + 1 == filling.rows.size() || filling.rows[i + 1] != row + 1) changes[row + 1] = true;
    }
  }
  std::vector<std::size_t> ends;
  for (std::size_t row = 1; row <= rows; ++row) {
    if (changes[row]) ends.push_back(row);
  }
  return ends;
}

}  // namespace

BlockSteps MakeSteps(std::span<const std::uint64_t> lines, std::uint32_t first,
                     std::vector<Filling> fillings) {
  BlockSteps steps;
  for (Filling& filling : fillings) {
    const auto links = std::stable_partition(filling.columns.begin(), filling.columns.end(),
                                             std::not_fn(NamesRows));
    if (links == filling.columns.end()) continue;
    steps.links.push_back(StepOn(Op::kSet, filling, first, {links, filling.columns.end()}));
    filling.columns.erase(links, filling.columns.end());
  }

  // A step costs as much as many rows. So if the set of components changes too often, spawn the
  // rows with their common components, and add the rest afterwards. That can't be done with a kind,
  // which must be complete when it is spawned.
  constexpr std::size_t kMostRuns = 128;
  std::vector<std::size_t> ends = EndsOfRuns(fillings, lines.size());
  std::vector<Step> additions;
  if (ends.size() > kMostRuns && std::none_of(fillings.begin(), fillings.end(), IsKind)) {
    for (Filling& filling : fillings) {
      if (filling.rows.size() == lines.size()) continue;
      additions.push_back(StepOn(Op::kExchange, filling, first, std::move(filling.columns)));
      filling.rows.clear();
    }
    ends = {lines.size()};
  }

  std::vector<std::size_t> used(fillings.size());
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    Step& spawn = steps.spawns.emplace_back(Step{.op = Op::kSpawn, .rows = end - begin});
    std::vector<const Target*> held;
    for (std::size_t i = 0; i < fillings.size(); ++i) {
      Filling& filling = fillings[i];
      if (used[i] == filling.rows.size() || filling.rows[used[i]] != begin) continue;
      held.push_back(filling.target);
      spawn.values.push_back({{.name = filling.target->name},
                              spawn.rows == filling.rows.size()
                                  ? std::move(filling.columns)
                                  : internal::CopyRows(filling.columns, used[i], spawn.rows)});
      used[i] += spawn.rows;
    }
    CheckKind(held, lines[std::exchange(begin, end)]);
  }
  std::move(additions.begin(), additions.end(), std::back_inserter(steps.spawns));
  return steps;
}

}  // namespace orrery::cli
