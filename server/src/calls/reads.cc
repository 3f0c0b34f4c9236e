// The calls that change nothing. No reply is sent while a world is locked, so a slow client holds
// up nobody.

#include "codec/reads.h"

#include <algorithm>

#include "calls/dispatcher.h"
#include "codec/inspect.h"
#include "orrery/internal/failure.h"
#include "scheduling/time_limit.h"

namespace orrery::server {
namespace {

Entity EntityOf(const v1::GetRequest& request, const Reader& world) {
  if (request.has_name()) return OrThrow(world.Named(request.name()));
  if (request.has_entity()) return codec::DecodeEntity(request.entity());
  if (!request.has_bits()) internal::Fail(Reason::kInvalidRequest, "the request names no entity");
  return Entity::FromBits(request.bits());
}

}  // namespace

void Dispatcher::ListWorlds() {
  Reply([&](v1::Reply& reply) {
    v1::ListWorldsResponse& response = *reply.mutable_list_worlds();
    const auto add_fault = [&](const std::string& name, const absl::Status& fault) {
      v1::WorldInfo& info = *response.add_worlds();
      info.set_name(name);
      info.set_fault(internal::MessageOf(fault));
    };
    for (const auto& [name, fault] : registry_.damaged()) {
      if (caller_.May(Role::kRead, name)) add_fault(name, fault);
    }
    for (const auto& world : registry_.All()) {
      if (!caller_.May(Role::kRead, world->name())) continue;
      Use(world->receipt());
      const absl::StatusOr<WorldStats> read =
          internal::Catch([&] { return world->BriefStats(stop_); });
      const Reason reason = ReasonOf(read.status());
      if (reason == Reason::kStorageFailed || reason == Reason::kDataLoss) {
        add_fault(world->name(), read.status());
        continue;
      }
      const WorldStats stats = OrThrow(read);
      v1::WorldInfo& info = WithHeader(response.add_worlds(), stats.revision, world->epoch());
      info.set_name(world->name());
      info.set_entities(stats.entities.alive);
      info.set_tick(stats.tick);
      info.set_seed(stats.seed);
      info.set_bytes(stats.bytes);
      info.set_running(stats.clock.running);
    }
    std::sort(response.mutable_worlds()->begin(), response.mutable_worlds()->end(),
              [](const auto& a, const auto& b) { return a.name() < b.name(); });
  });
}

void Dispatcher::Describe(const v1::DescribeRequest& request) {
  const auto hosted = WorldOf(request);
  const WorldSchema schema = hosted->ReadAnySize(stop_, [&](const Reader& world) {
    if (request.name().empty()) return world.Describe();
    WorldSchema one{.revision = world.Revision()};
    const ComponentInfo info = OrThrow(world.Describe(request.name()));
    (info.schema.members.has_value()   ? one.kinds
     : world.GetResource(info.id).ok() ? one.resources
                                       : one.components)
        .push_back(info);
    return one;
  });
  Reply([&](v1::Reply& reply) {
    codec::Encode(schema, WithHeader(reply.mutable_describe(), schema.revision, hosted->epoch()));
  });
}

void Dispatcher::GetStats(const v1::GetStatsRequest& request) {
  const auto hosted = WorldOf(request, Counts::kNot);
  const WorldStats stats = hosted->Stats(stop_);
  Reply([&](v1::Reply& reply) {
    codec::Encode(stats, WithHeader(reply.mutable_get_stats(), stats.revision, hosted->epoch()));
  });
}

void Dispatcher::GetHash(const v1::GetHashRequest& request) {
  const auto hosted = WorldOf(request);
  const View view = hosted->TakeView(stop_);
  const std::uint64_t hash = Limited([&] { return view.Hash(); });
  Reply([&](v1::Reply& reply) {
    WithHeader(reply.mutable_get_hash(), view.Revision(), hosted->epoch()).set_hash(hash);
  });
}

void Dispatcher::Get(const v1::GetRequest& request) {
  const auto hosted = WorldOf(request);
  std::vector<internal::Projection> wanted;
  for (const v1::Projection& projection : request.components())
    wanted.push_back(codec::Decode(projection));
  if (request.all() && !wanted.empty()) {
    internal::Fail(Reason::kInvalidRequest, "the request has both components and all");
  }
  Reply([&](v1::Reply& reply) {
    v1::GetResponse& response = *reply.mutable_get();
    internal::RowChunk row = hosted->ReadAnySize(stop_, [&](const Reader& world) {
      const Entity entity = EntityOf(request, world);
      internal::RowChunk read = request.all() ? internal::ReadEntity(world, entity, std::nullopt)
                                              : internal::ReadEntity(world, entity, wanted);
      WithHeader(&response, world.Revision(), hosted->epoch())
          .set_name(OrThrow(world.NameOf(entity)));
      return read;
    });
    codec::Encode(row, codec::FormOf(request), *response.mutable_entity(),
                  *response.mutable_components());
  });
}

void Dispatcher::GetResource(const v1::GetResourceRequest& request) {
  const auto hosted = WorldOf(request);
  const internal::Projection wanted = codec::Decode(request.resource());
  Reply([&](v1::Reply& reply) {
    internal::ComponentRows row = hosted->Read(stop_, [&](const World& world) {
      WithHeader(reply.mutable_get_resource(), world.Revision(), hosted->epoch());
      return internal::ReadResource(world, wanted);
    });
    codec::Encode(row, 1, codec::FormOf(request),
                  *reply.mutable_get_resource()->mutable_resource());
  });
}

void Dispatcher::Count(const v1::CountRequest& request) {
  const auto hosted = WorldOf(request);
  const Filter filter = codec::Decode(request.filter());
  Reply([&](v1::Reply& reply) {
    const auto [revision, count] = hosted->ReadAnySize(stop_, [&](const Reader& world) {
      return std::pair(world.Revision(), OrThrow(world.Count(filter)));
    });
    WithHeader(reply.mutable_count(), revision, hosted->epoch()).set_count(count);
  });
}

void Dispatcher::Scan(const v1::ScanRequest& request) {
  const internal::ScanSpec spec = codec::Decode(request.selection());
  auto hosted = WorldOf(request);
  const View view = hosted->TakeView(stop_);
  const std::uint64_t epoch =
      std::exchange(hosted, nullptr)->epoch();  // It may be dropped meanwhile.
  TimeLimit limit(stop_, registry_.options().statement_timeout, TimeLimit::Pausing::kAllowed);
  const internal::Interrupt interrupt(limit.stop());
  const std::uint64_t digest =
      internal::Scan(view, spec, request.want_digest(), [&](internal::RowChunk& chunk) {
        internal::CheckInterrupt();
        SendDuring(limit, [&] {
          Reply([&](v1::Reply& reply) {
            v1::ScanResponse& response = WithHeader(reply.mutable_scan(), view.Revision(), epoch);
            codec::Encode(chunk, codec::FormOf(request), *response.mutable_entities(),
                          *response.mutable_components());
          });
        });
      });
  if (!request.want_digest()) return;
  Reply([&](v1::Reply& reply) {
    WithHeader(reply.mutable_scan(), view.Revision(), epoch).set_digest(digest);
  });
}

void Dispatcher::GetChanges(const v1::GetChangesRequest& request) {
  const auto hosted = WorldOf(request);
  const ComponentChanges changes = [&] {
    const View view = hosted->TakeView(stop_);
    return Limited([&] {
      return internal::ReadChanges(view, codec::Decode(request.component()), request.since());
    });
  }();
  codec::Encode(changes, codec::FormOf(request), [&](v1::GetChangesResponse& part) {
    Reply([&](v1::Reply& reply) {
      reply.mutable_get_changes()->Swap(&part);
      WithHeader(reply.mutable_get_changes(), changes.revision, hosted->epoch());
    });
  });
}

void Dispatcher::Query(const v1::QueryRequest& request) {
  const Parameters parameters = codec::Decode(request.parameters());
  auto hosted = WorldOf(request);
  const View view = hosted->TakeView(stop_);
  const std::uint64_t epoch = std::exchange(hosted, nullptr)->epoch();
  TimeLimit limit(stop_, registry_.options().statement_timeout, TimeLimit::Pausing::kAllowed);
  bool replied = false;
  const RowSink sink = [&](std::size_t statement, Table part) {
    replied = true;
    return internal::Catch([&] {
      SendDuring(limit, [&] {
        Reply([&](v1::Reply& reply) {
          v1::QueryResponse& response = WithHeader(reply.mutable_query(), view.Revision(), epoch);
          response.set_statement(static_cast<std::uint32_t>(statement));
          codec::Encode(part.columns, part.size(), codec::FormOf(request),
                        *response.mutable_table());
        });
      });
    });
  };
  OrThrow(view.Query(request.statements(), parameters, sink, limit.stop()));
  if (!replied)
    Reply([&](v1::Reply& reply) { WithHeader(reply.mutable_query(), view.Revision(), epoch); });
}

}  // namespace orrery::server
