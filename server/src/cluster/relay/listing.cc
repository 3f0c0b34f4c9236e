#include "cluster/relay/listing.h"

#include <future>

#include "codec/error.h"

namespace orrery::server {
namespace {

using NodeAnswer = absl::StatusOr<v1::ListWorldsResponse>;

// One node's answer, from when it is asked for.
class Question {
 public:
  Question(Peers& peers, const stored::Node& node, const std::string& authorization) {
    const auto promise = std::make_shared<std::optional<std::promise<NodeAnswer>>>(std::in_place);
    answer_ = (*promise)->get_future();
    const auto settle = [promise](NodeAnswer answer) {
      if (promise->has_value()) std::exchange(*promise, std::nullopt)->set_value(std::move(answer));
    };
    const auto on_message = [settle](const std::string& message) {
      v1::SessionResponse response;
      if (!response.ParseFromString(message) || response.replies().empty()) return;
      const v1::Reply& reply = response.replies(0);
      settle(reply.has_error() ? NodeAnswer(codec::Decode(reply.error())) : reply.list_worlds());
    };
    stream_ = peers.Open(node, authorization, {.on_message = on_message, .on_end = settle});
    v1::SessionRequest request;
    request.add_calls()->mutable_list_worlds();
    stream_->Write(request.SerializeAsString());
  }

  NodeAnswer Await(Clock::time_point until) {
    if (answer_.wait_until(until) != std::future_status::ready) {
      stream_->Cancel();
      return internal::MakeError(Reason::kUnavailable, "it took too long");
    }
    v1::SessionRequest request;
    request.set_caller_left(true);
    stream_->Write(request.SerializeAsString());
    return answer_.get();
  }

 private:
  std::future<NodeAnswer> answer_;
  std::shared_ptr<MessageStream> stream_;
};

struct Census {
  v1::ListWorldsResponse response;              // Only its nodes are filled in.
  std::map<std::string, v1::WorldInfo> served;  // By name. Includes worlds that failed.
  std::map<std::pair<std::string, std::string>, std::uint64_t>
      standbys;  // Revisions, by world and node.
};

void AskAllNodes(Peers& peers, const ClusterMap& map, const StreamContext& origin, Census& census) {
  const Clock::time_point until = Clock::now() + std::chrono::seconds(2);
  std::deque<Question> questions;
  for (const auto& [name, node] : map.nodes)
    questions.emplace_back(peers, node.record, origin.authorization);
  census.response.Clear();
  for (const auto& [name, node] : map.nodes) {
    v1::NodeInfo& info = *census.response.add_nodes();
    info.set_name(name);
    info.set_address(node.record.address());
    info.set_version(node.record.version());
    info.set_leaving(node.record.leaving());
    info.set_memory_ratio(node.record.memory_ratio());
    info.set_cpu_ratio(node.record.cpu_ratio());
    const NodeAnswer answer = questions.front().Await(until);
    questions.pop_front();
    if (!answer.ok()) {
      info.set_fault(internal::MessageOf(answer.status()));
      continue;
    }
    for (const v1::WorldInfo& world : answer->worlds()) {
      if (world.node().empty()) {
        census.standbys[{world.name(), name}] = world.header().revision();
      } else if (const ClusterMap::World* known = map.FindWorld(world.name());
                 known != nullptr &&
                 (world.fault().empty() || known->owner.node().name() == name)) {
        census.served[world.name()] = world;
      }
    }
  }
}

v1::WorldInfo InfoOf(const std::string& name, const ClusterMap& map, const Census& census) {
  const ClusterMap::World& world = *map.FindWorld(name);
  v1::WorldInfo info;
  if (census.served.contains(name)) {
    info = census.served.at(name);
  } else if (const ClusterMap::Node* owner = map.Living(world.owner.node())) {
    info.set_node(owner->name());
    const auto asked =
        std::ranges::find(census.response.nodes(), owner->name(), &v1::NodeInfo::name);
    info.set_fault(asked->fault().empty()
                       ? internal::Cat("node ", owner->name(), " is still loading it")
                       : internal::Cat("its owner gave no answer: ", asked->fault()));
  } else {
    info.set_fault(internal::MessageOf(WhyWithoutOwner(name, map)));
  }
  info.set_name(name);
  const ClusterMap::Node* standby = map.Living(world.standby.node());
  if (standby == nullptr || standby->name() == info.node()) return info;
  info.set_standby(standby->name());
  if (const auto found = census.standbys.find({name, standby->name()});
      found != census.standbys.end() && info.fault().empty())
    info.set_standby_lag_revisions(info.header().revision() -
                                   std::min(found->second, info.header().revision()));
  return info;
}

}  // namespace

v1::ListWorldsResponse ListCluster(RoutingContext& routes, const StreamContext& origin,
                                   const Stop& stop) {
  const Clock::time_point give_up = Clock::now() + std::chrono::seconds(2);
  for (Census census;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const MapPtr map = routes.follower.Fresh(stop);
    AskAllNodes(routes.peers, *map, origin, census);
    bool is_whole = true;
    for (const auto& [name, world] : map->worlds) {
      if (!origin.caller->May(Role::kRead, name)) continue;
      is_whole &= census.served.contains(name);
      *census.response.add_worlds() = InfoOf(name, *map, census);
    }
    if (is_whole || Clock::now() >= give_up) return std::move(census.response);
  }
}

}  // namespace orrery::server
