#include "plan/pitfalls.h"

#include <algorithm>

#include "eval/kernels.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

void ForEachNode(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  Spend(8);
  visit(node);
  for (const NodePtr& arg : node.args) ForEachNode(*arg, visit);
}

bool CoversMany(const Cover& cover) {
  const std::vector<Access::Probe>& probes = cover.access.probes;
  const bool names_one = cover.access.kind == Access::Kind::kLookUp && cover.access.keys.empty() &&
                         probes.size() == 1 && !probes[0].in && probes[0].key->op != Op::kField;
  return cover.entities && !names_one;
}

class PitfallFinder {
 public:
  PitfallFinder(const Catalog& catalog, const Source& source, Warnings& warnings)
      : catalog_(catalog), source_(source), warnings_(warnings) {}

  void Run(const BoundStatement& statement) {
    for (const BoundSubquery& subquery : statement.subqueries) {
      Check(subquery.select.cover);
      drawn_once_.push_back(DrawsOneRow(subquery));
    }
    std::visit(
        [&](const auto& body) {
          if constexpr (requires { this->Check(body); }) Check(body);
        },
        statement.body);
  }

 private:
  bool IsDrawnOnce(const Node& node) const {
    return node.op == Op::kSubquery && drawn_once_[node.number];
  }

  bool DrawsOneRow(const BoundSubquery& subquery) const {
    const BoundSelect& select = subquery.select;
    if (subquery.correlated || !select.cover.entities || select.grouped) return false;
    bool draws =
        select.sample != nullptr || std::ranges::any_of(select.order, [&](const SortKey& key) {
          return select.values[key.value]->draws;
        });
    for (const NodePtr& chooser : {select.cover.where, select.offset}) {
      if (chooser == nullptr) continue;
      ForEachNode(*chooser, [&](const Node& node) { draws |= node.draws || IsDrawnOnce(node); });
    }
    return draws;
  }

  void Check(const Node& value, bool for_many) {
    WarnOfPitfalls(value, source_, warnings_);
    if (!for_many || std::ranges::count(drawn_once_, true) == 0) return;
    ForEachNode(value, [&](const Node& node) {
      if (!IsDrawnOnce(node)) return;
      warnings_.Add(warning::kOneDrawForAll,
                    "this subquery runs once, so every row gets the same draw; pick(SELECT ...) "
                    "draws for each row. If one is meant, draw it first with LET",
                    source_, node.span);
    });
  }

  void Check(const std::vector<Target>& targets, bool for_many) {
    for (const Target& target : targets) {
      for (const Target::Assignment& assignment : target.assignments)
        Check(*assignment.value, for_many);
    }
  }

  void Check(const Cover& cover) {
    if (cover.implied.empty() || cover.access.kind == Access::Kind::kLookUp) return;
    std::string names;
    for (const ComponentId id : cover.implied)
      names += Cat(names.empty()                ? ""
                   : id == cover.implied.back() ? " and "
                                                : ", ",
                   catalog_[id].name());
    warnings_.Add(warning::kNoEntityHasAll,
                  Cat("no entity has ", cover.implied.size() == 2 ? "both " : "all of ", names,
                      ", so this covers none; read another entity through a subquery or ->. If it "
                      "is as meant, list them after WITH"),
                  source_, cover.last_implied, cover.implied);
  }

  void Check(const BoundSelect& select) {
    Check(select.cover);
    for (const NodePtr& value : select.values)
      Check(*value, CoversMany(select.cover) && !select.grouped);
  }
  void Check(const BoundSpawn& spawn) {
    Check(spawn.cover);
    Check(spawn.components, CoversMany(spawn.cover) || spawn.count != nullptr);
  }
  void Check(const BoundUpdate& update) {
    Check(update.cover);
    Check(update.components, CoversMany(update.cover));
    Check(update.resources, false);
  }
  void Check(const BoundExchange& exchange) {
    Check(exchange.cover);
    Check(exchange.added, CoversMany(exchange.cover));
  }
  void Check(const BoundAssignments& assignments) {
    Check(assignments.rows);
    for (const BoundAssignments::Cell& cell : assignments.cells) Check(*cell.value, false);
  }
  void Check(const BoundDestroy& destroy) { Check(destroy.cover); }
  void Check(const BoundRequire& require) { Check(require.cover); }

  const Catalog& catalog_;
  const Source& source_;
  Warnings& warnings_;
  std::vector<bool> drawn_once_;  // By subquery.
};

bool EndsInWrap(const Node& node) {
  if (node.op == Op::kCase || node.op == Op::kCoalesce)
    return std::ranges::any_of(node.args, [](const NodePtr& arg) { return EndsInWrap(*arg); });
  return node.kernel == kernels::Wrap && IsFloat(node.lane);
}

}  // namespace

void WarnOfPitfalls(const Node& value, const Source& source, Warnings& warnings) {
  ForEachNode(value, [&](const Node& node) {
    const bool converts = node.kernel == kernels::Cast || node.kernel == kernels::Store;
    const bool narrows = converts && node.lane == Lane::kF32 && node.args[0]->lane == Lane::kF64;
    const bool rounds = node.kernel == kernels::Cast && IsInteger(node.lane);
    if (!(narrows || rounds) || !EndsInWrap(*node.args[0])) return;
    const std::string type = FieldType{node.scalar}.ToString();
    warnings.Add(warning::kRoundsAfterWrap,
                 Cat("this is rounded to ", type,
                     " after it wraps, so it can land on the far edge, outside the range; round "
                     "first, as in wrap((x + step)::",
                     type, ", 100)"),
                 source, node.args[0]->span);
  });
}

void WarnOfPitfalls(const BoundStatement& statement, const Catalog& catalog, const Source& source,
                    Warnings& warnings) {
  PitfallFinder(catalog, source, warnings).Run(statement);
}

}  // namespace orrery::internal
