// The reads that are mostly quick, and so are done in the world's turn.

#include "calls/handlers/handlers.h"
#include "codec/inspect.h"
#include "codec/reads.h"

namespace orrery::server {
namespace {

// The cost of `read` depends on the request. If it takes more than a millisecond, it restarts on a
// view, which blocks nobody. `respond` gets its result and the response, outside the turn.
template <class Response, class Read, class Respond>
void ReadAnySize(Call& call, ServedWorld& world, int field, Read read, Respond respond) {
  world.CountCall(false);
  const auto end = [&call, field, respond, epoch = world.epoch()](std::uint64_t revision,
                                                                  auto&& result) {
    Response response;
    respond(result, WithHeader(response, revision, epoch));
    call.EndWith(field, response);
  };
  call.Submit(world, [&call, read = std::move(read), end](const Turn& turn) mutable {
    const World& live = OrThrow(turn)->world();
    auto result = internal::Catch([&] {
      const Stop soon = Stop::After(std::chrono::milliseconds(1));
      const internal::Interrupt interrupt(soon);
      return read(live);
    });
    if (ReasonOf(result.status()) != Reason::kDeadlineExceeded) {
      return call.Defer([end, revision = live.Revision(),
                         result = OrThrow(std::move(result))]() mutable { end(revision, result); });
    }
    call.Defer([&call, read = std::move(read), end, view = OrThrow(live.View())] {
      end(view.Revision(), call.Limited([&] { return read(view); }));
    });
  });
}

Entity EntityOf(const v1::GetRequest& request, const Reader& world) {
  if (request.has_name()) return OrThrow(world.Named(request.name()));
  if (request.has_entity()) return codec::DecodeEntity(request.entity());
  if (!request.has_bits()) internal::Fail(Reason::kInvalidRequest, "the request names no entity");
  return Entity::FromBits(request.bits());
}

}  // namespace

void Describe(Call& call, const v1::DescribeRequest& request) {
  const auto read = [&request](const Reader& world) {
    if (request.name().empty()) return world.Describe();
    WorldSchema one{.revision = world.Revision()};
    const ComponentInfo info = OrThrow(world.Describe(request.name()));
    (info.schema.members.has_value()   ? one.kinds
     : world.GetResource(info.id).ok() ? one.resources
                                       : one.components)
        .push_back(info);
    return one;
  };
  ReadAnySize<v1::DescribeResponse>(
      call, *call.Enter(request), v1::Reply::kDescribe, read,
      [](const WorldSchema& schema, v1::DescribeResponse& out) { codec::Encode(schema, out); });
}

void Get(Call& call, const v1::GetRequest& request) {
  const WorldPtr served = call.Enter(request);
  std::vector<internal::Projection> wanted;
  for (const v1::Projection& projection : request.components())
    wanted.push_back(codec::Decode(projection));
  if (request.all() && !wanted.empty())
    internal::Fail(Reason::kInvalidRequest, "the request has both components and all");
  auto read = [&request, wanted = std::move(wanted)](const Reader& world) {
    const Entity entity = EntityOf(request, world);
    internal::RowChunk row = request.all() ? internal::ReadEntity(world, entity, std::nullopt)
                                           : internal::ReadEntity(world, entity, wanted);
    return std::pair(std::move(row), OrThrow(world.NameOf(entity)));
  };
  const auto respond = [&request](auto& found, v1::GetResponse& out) {
    codec::Encode(found.first, codec::FormOf(request), *out.mutable_entity(),
                  *out.mutable_components());
    out.set_name(found.second);
  };
  ReadAnySize<v1::GetResponse>(call, *served, v1::Reply::kGet, std::move(read), respond);
}

void GetResource(Call& call, const v1::GetResourceRequest& request) {
  const WorldPtr served = call.Enter(request);
  const auto read = [wanted = codec::Decode(request.resource())](const Reader& world) {
    return internal::ReadResource(world, wanted);
  };
  const auto respond = [&request](internal::ComponentRows& row, v1::GetResourceResponse& out) {
    codec::Encode(row, 1, codec::FormOf(request), *out.mutable_resource());
  };
  ReadAnySize<v1::GetResourceResponse>(call, *served, v1::Reply::kGetResource, read, respond);
}

void Count(Call& call, const v1::CountRequest& request) {
  const WorldPtr served = call.Enter(request);
  // Clients open a world with an unfiltered count, which must work while the world is busy, so use
  // the cached counts. But a hosted world may have changed since they were taken, and a world whose
  // log has failed must be reloaded.
  if (request.filter().words().empty() && !served->is_hosted()) {
    Receipt receipt;
    const internal::WorldCounts counts = served->counts(&receipt);
    if (receipt.fate() != Log::Fate::kLost) {
      served->CountCall(false);
      call.Use(receipt);
      v1::CountResponse response;
      response.set_count(counts.entities);
      return call.EndWith(v1::Reply::kCount,
                          WithHeader(response, counts.revision, served->epoch()));
    }
  }
  const auto read = [filter = codec::Decode(request.filter())](const Reader& world) {
    return OrThrow(world.Count(filter));
  };
  ReadAnySize<v1::CountResponse>(
      call, *served, v1::Reply::kCount, read,
      [](std::uint64_t count, v1::CountResponse& out) { out.set_count(count); });
}

}  // namespace orrery::server
