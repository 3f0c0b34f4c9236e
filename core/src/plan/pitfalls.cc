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

bool NamesEntities(const Cover& cover) {
  return cover.access.kind == Access::Kind::kLookUp &&
         std::ranges::any_of(cover.access.probes, [](const Access::Probe& probe) {
           return probe.key->op != Op::kField;
         });
}

class PitfallFinder {
 public:
  PitfallFinder(const Catalog& catalog, const Source& source, Warnings& warnings)
      : catalog_(catalog), source_(source), warnings_(warnings) {}

  void Run(const BoundStatement& statement) {
    for (const BoundSubquery& subquery : statement.subqueries) {
      Check(subquery.select.cover);
      drawn_once_.push_back(subquery.correlated              ? Drawn::kNothing
                            : DrawsItsValue(subquery.select) ? Drawn::kValue
                            : DrawsItsRow(subquery.select)   ? Drawn::kRow
                                                             : Drawn::kNothing);
    }
    std::visit(
        [&](const auto& body) {
          if constexpr (requires { this->Check(body); }) Check(body);
          if constexpr (requires { body.cover; }) {
            if (body.cover.where != nullptr && CoversMany(body.cover))
              WarnOfDraws(*body.cover.where, Drawn::kValue);
          }
        },
        statement.body);
  }

 private:
  // What an uncorrelated subquery draws at random.
  enum class Drawn { kNothing, kRow, kValue };

  Drawn DrawnBy(const Node& node) const {
    return node.op == Op::kSubquery ? drawn_once_[node.number] : Drawn::kNothing;
  }

  static bool DrawsItsValue(const BoundSelect& select) {
    return std::ranges::any_of(select.outputs, [&](const BoundSelect::Output& output) {
      const Node& value = *select.values[output.first];
      return value.draws && value.lane != Lane::kEntity;
    });
  }

  bool DrawsItsRow(const BoundSelect& select) const {
    if (select.grouped) {
      return std::ranges::any_of(select.aggregates, [](const Aggregate& one) {
        return one.kind >= Aggregate::Kind::kArgMin && one.second->draws;
      });
    }
    bool draws = select.sample != nullptr || std::ranges::any_of(select.values, &Node::draws);
    for (const NodePtr& chooser : {select.cover.where, select.offset}) {
      if (chooser == nullptr || !select.cover.entities) continue;
      ForEachNode(*chooser,
                  [&](const Node& node) { draws |= node.draws || DrawnBy(node) == Drawn::kRow; });
    }
    return draws;
  }

  void WarnOfDraws(const Node& value, Drawn least) {
    if (std::ranges::none_of(drawn_once_, [&](Drawn drawn) { return drawn >= least; })) return;
    ForEachNode(value, [&](const Node& node) {
      if (DrawnBy(node) < least) return;
      warnings_.Add(
          warning::kOneDrawForAll,
          Cat("this subquery runs once, so every row gets the same draw; ",
              DrawnBy(node) == Drawn::kRow ? "pick(SELECT ...) draws for each row"
                                           : "draw outside it, as in poisson((SELECT ...))",
              ". If one is meant, draw it first with LET"),
          source_, node.span);
    });
  }

  void Check(const Node& value, bool for_many) {
    WarnOfPitfalls(value, source_, warnings_);
    if (for_many) WarnOfDraws(value, Drawn::kRow);
  }

  void Check(const std::vector<Target>& targets, bool for_many) {
    for (const Target& target : targets) {
      for (const Target::Assignment& assignment : target.assignments)
        Check(*assignment.value, for_many);
    }
  }

  void Check(const Cover& cover) {
    if (cover.implied.empty() || NamesEntities(cover)) return;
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
  void Check(const BoundEmit& emit) {
    Check(emit.cover);
    Check(emit.events, CoversMany(emit.cover));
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
  std::vector<Drawn> drawn_once_;  // By subquery.
};

bool IsWhole(const Node& node) {
  return node.kernel == kernels::Floor || node.kernel == kernels::Ceil ||
         node.kernel == kernels::Trunc || node.kernel == kernels::Round;
}

bool EndsInWrap(const Node& node) {
  if (node.op == Op::kCase || node.op == Op::kCoalesce)
    return std::ranges::any_of(node.args, [](const NodePtr& arg) { return EndsInWrap(*arg); });
  return (node.kernel == kernels::Wrap || node.kernel == kernels::Remainder) &&
         IsFloat(node.lane) && !IsWhole(*node.args[0]);
}

}  // namespace

void WarnOfPitfalls(const Node& value, const Source& source, Warnings& warnings) {
  ForEachNode(value, [&](const Node& node) {
    const bool converts = node.kernel == kernels::Cast || node.kernel == kernels::Store;
    const bool narrows = converts && node.lane == Lane::kF32 && node.args[0]->lane == Lane::kF64;
    const bool rounds =
        (node.kernel == kernels::Cast && IsInteger(node.lane)) || node.kernel == kernels::Round;
    if (!(narrows || rounds) || !EndsInWrap(*node.args[0])) return;
    warnings.Add(
        warning::kRoundsAfterWrap,
        Cat("this is rounded to ", narrows ? "f32" : "a whole number",
            " after it wraps, so it can land on the far edge, outside the range; round "
            "first, as in ",
            narrows ? "wrap((x + step)::f32, width::f32)" : "wrap(round(x + step), width)"),
        source, node.args[0]->span);
  });
}

void WarnOfPitfalls(const BoundStatement& statement, const Catalog& catalog, const Source& source,
                    Warnings& warnings) {
  PitfallFinder(catalog, source, warnings).Run(statement);
}

}  // namespace orrery::internal
