#include "orrery/client.h"

#include "open_world.h"
#include "orrery/internal/failure.h"

namespace orrery {

using internal::Catch;
using internal::OpenWorld;
using internal::RoundTrip;

namespace {

std::string WorldName(std::string_view name) { return codec::Utf8(name, "the world name"); }

// Opens the world for a caller who was denied reading it, and so may be a player.
v1::Header Join(const std::shared_ptr<internal::Connection>& connection, std::string_view name,
                const absl::Status& denial) {
  v1::Call call;
  call.mutable_join()->set_world(WorldName(name));
  const absl::StatusOr<v1::Reply> reply = RoundTrip(connection, std::move(call));
  // A server of the first release doesn't know `join`, so report the original denial.
  if (ReasonOf(reply.status()) == Reason::kInvalidRequest) internal::Throw(denial);
  return OrThrow(reply).world().header();
}

}  // namespace

absl::Status Client::Health() const {
  return connection_->CheckHealth(internal::Channel::Health::kTakesCalls);
}

absl::StatusOr<RemoteWorld> Client::Open(std::string_view name) const {
  return Catch([&] {
    v1::Call call;
    call.mutable_count()->set_world(WorldName(name));
    const absl::StatusOr<v1::Reply> reply = RoundTrip(connection_, std::move(call));
    const v1::Header header = ReasonOf(reply.status()) == Reason::kPermissionDenied
                                  ? Join(connection_, name, reply.status())
                                  : OrThrow(reply).count().header();
    return RemoteWorld(std::make_shared<OpenWorld>(connection_, std::string(name), header));
  });
}

absl::StatusOr<RemoteWorld> Client::Create(std::string_view name, std::uint64_t seed) const {
  return Catch([&] {
    v1::Call call;
    call.mutable_create_world()->set_world(WorldName(name));
    call.mutable_create_world()->set_seed(seed);
    const v1::Reply reply = OrThrow(RoundTrip(connection_, std::move(call)));
    return RemoteWorld(
        std::make_shared<OpenWorld>(connection_, std::string(name), reply.world().header()));
  });
}

absl::StatusOr<RemoteWorld> Client::Fork(std::string_view from, std::string_view to,
                                         std::optional<std::uint64_t> seed) const {
  return Catch([&] {
    v1::Call call;
    call.mutable_fork_world()->set_world(WorldName(from));
    call.mutable_fork_world()->set_to(WorldName(to));
    if (seed.has_value()) call.mutable_fork_world()->set_seed(*seed);
    const v1::Reply reply = OrThrow(RoundTrip(connection_, std::move(call)));
    return RemoteWorld(
        std::make_shared<OpenWorld>(connection_, std::string(to), reply.world().header()));
  });
}

absl::Status Client::Drop(std::string_view name) const {
  return Catch([&] {
    v1::Call call;
    call.mutable_drop_world()->set_world(WorldName(name));
    OrThrow(RoundTrip(connection_, std::move(call)));
  });
}

absl::Status Client::Move(std::string_view world, std::string_view node) const {
  return Catch([&] {
    v1::Call call;
    call.mutable_move_world()->set_world(WorldName(world));
    call.mutable_move_world()->set_node(codec::Utf8(node, "the node's name"));
    OrThrow(RoundTrip(connection_, std::move(call)));
  });
}

absl::StatusOr<std::vector<WorldInfo>> Client::Worlds() const {
  return Catch([&] { return OrThrow(Cluster()).worlds; });
}

absl::StatusOr<ClusterInfo> Client::Cluster() const {
  return Catch([&] {
    v1::Call call;
    call.mutable_list_worlds();
    const v1::Reply reply = OrThrow(RoundTrip(connection_, std::move(call)));
    ClusterInfo cluster;
    for (const v1::NodeInfo& info : reply.list_worlds().nodes())
      cluster.nodes.push_back({info.name(), info.address(), info.version(), info.leaving(),
                               info.memory_ratio(), info.cpu_ratio(), info.fault()});
    for (const v1::WorldInfo& info : reply.list_worlds().worlds()) {
      cluster.worlds.push_back(
          {info.name(), info.header().revision(), info.entities(), info.tick(), info.seed(),
           info.bytes(), info.running(), info.fault(), info.node(), info.standby(),
           info.has_standby_lag_revisions() ? std::optional(info.standby_lag_revisions())
                                            : std::nullopt});
    }
    return cluster;
  });
}

}  // namespace orrery
