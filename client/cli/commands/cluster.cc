// cluster and move.

#include <algorithm>
#include <cmath>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;

// What the worlds say of one node.
struct Share {
  std::uint64_t worlds = 0;
  std::uint64_t standbys = 0;
  std::uint64_t loading = 0;
  std::uint64_t lag = 0;
};

Share ShareOf(const NodeInfo& node, const std::vector<WorldInfo>& worlds) {
  Share share;
  for (const WorldInfo& world : worlds) {
    if (world.node == node.name) ++share.worlds;
    if (world.standby != node.name) continue;
    ++share.standbys;
    if (!world.standby_lag_revisions.has_value() && world.fault.empty()) ++share.loading;
    share.lag = std::max(share.lag, world.standby_lag_revisions.value_or(0));
  }
  return share;
}

void ListNodes(Invocation& run) {
  const ClusterInfo cluster = OrThrow(run.client().Cluster());
  if (cluster.nodes.empty())
    internal::Fail(Reason::kInvalidRequest,
                   "this server is not a node of a cluster; that needs `orreryd --etcd`");
  const bool human = run.format == Format::kTable;
  const bool faults =
      !human || std::ranges::any_of(cluster.nodes, [](auto& n) { return !n.fault.empty(); });
  std::vector<Printer::Heading> headings = {{"name"},
                                            {"address"},
                                            {"state"},
                                            {"worlds", true},
                                            {"standbys", true},
                                            {"loading", true},
                                            {human ? "lag" : "standby_lag_revisions", true},
                                            {human ? "memory" : "memory_ratio", true},
                                            {human ? "cpu" : "cpu_ratio", true},
                                            {"version"}};
  if (faults) headings.push_back({"fault"});
  Printer printer(run.format, headings);
  const auto share_of_whole = [human](double part) {
    return human ? Value(Cat(std::lround(100 * part), "%")) : Value(part);
  };
  for (const NodeInfo& node : cluster.nodes) {
    const Share share = ShareOf(node, cluster.worlds);
    const std::string state = node.leaving ? "leaving" : node.fault.empty() ? "up" : "unreachable";
    std::vector<Value> row = {node.name,
                              node.address,
                              state,
                              share.worlds,
                              share.standbys,
                              share.loading,
                              share.lag,
                              share_of_whole(node.memory_ratio),
                              share_of_whole(node.cpu_ratio),
                              node.version};
    if (faults) row.push_back(node.fault.empty() ? Value() : Value(node.fault));
    printer.Add(row);
  }
  printer.Flush();
}

void MoveWorld(Invocation& run) {
  OrThrow(run.client().Move(run.Text("WORLD"), run.Text("NODE")));
  PrintOutcome(run.format, Cat("moved ", run.Text("WORLD"), " to ", run.Text("NODE")),
               {{"world", run.Text("WORLD")}, {"node", run.Text("NODE")}});
}

}  // namespace

std::vector<Command> ClusterCommands() {
  constexpr auto kRequired = Option::Kind::kRequired;
  return {
      {"cluster", "List the nodes of a cluster", "orrery cluster", {}, ListNodes},
      {"move",
       "Give a world to another node",
       "orrery move meadow b",
       {{"WORLD", "", "The world", kRequired}, {"NODE", "", "Its new owner", kRequired}},
       MoveWorld},
  };
}

}  // namespace orrery::cli
