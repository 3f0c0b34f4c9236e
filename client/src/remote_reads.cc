// RemoteWorld's reads that have one reply, and Query.

#include "codec/inspect.h"
#include "codec/reads.h"
#include "open_world.h"
#include "orrery/internal/failure.h"

namespace orrery {

using internal::Catch;
using internal::ComponentRows;
using internal::OpenWorld;
using internal::Projection;

namespace {

// Makes a call, and returns the response that `take` picks from its reply.
template <class Response>
Response Ask(OpenWorld& world, v1::Call& call, Response* (v1::Reply::*take)()) {
  v1::Reply reply = OrThrow(RoundTrip(world.connection(), std::move(call)));
  world.Note((reply.*take)()->header());
  return std::move(*(reply.*take)());
}

v1::GetResponse AskEntity(OpenWorld& world, Entity entity, std::span<const Projection> wanted,
                          bool all = false) {
  v1::Call call;
  v1::GetRequest& request = world.Address(call.mutable_get());
  request.set_bits(entity.bits());
  request.set_all(all);
  for (const Projection& projection : wanted)
    codec::Encode(projection, world.seen(), *request.add_components());
  return Ask(world, call, &v1::Reply::mutable_get);
}

std::vector<ComponentRows> Read(OpenWorld& world, Entity entity,
                                std::span<const Projection> wanted) {
  v1::GetResponse response = AskEntity(world, entity, wanted);
  std::vector<ComponentRows> components =
      codec::Decode(response.entity(), *response.mutable_components()).components;
  if (components.size() != wanted.size())
    internal::Fail(Reason::kInternal, "the server sent other components than were asked for");
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].key.type != nullptr && components[i].id != ComponentId::kNone)
      world.MarkSeen(*wanted[i].key.type);
  }
  return components;
}

ComponentRows ReadResource(OpenWorld& world, const Projection& wanted) {
  v1::Call call;
  codec::Encode(wanted, world.seen(),
                *world.Address(call.mutable_get_resource()).mutable_resource());
  v1::GetResourceResponse response = Ask(world, call, &v1::Reply::mutable_get_resource);
  return codec::Decode(*response.mutable_resource(), 1);
}

// For IsAlive and Has, which don't treat a dead entity as an error.
absl::StatusOr<bool> FalseIfDead(absl::StatusOr<bool> answer) {
  if (ReasonOf(answer.status()) == Reason::kEntityNotFound) return false;
  return answer;
}

// Ids, handles and revisions mean something in one epoch only.
bool NeedsEpoch(const Filter& filter) {
  const auto& nodes = internal::FilterAccess::nodes(filter);
  return std::any_of(nodes.begin(), nodes.end(), [](auto& node) {
    return node.key.id != ComponentId::kNone || node.argument.has_value();
  });
}

}  // namespace

const std::string& RemoteWorld::name() const { return world_->name(); }
std::uint64_t RemoteWorld::LastRevision() const { return world_->revision(); }

absl::StatusOr<std::uint64_t> RemoteWorld::Revision() const {
  v1::Call call;
  world_->Address(call.mutable_count());
  return Catch([&] { return Ask(*world_, call, &v1::Reply::mutable_count).header().revision(); });
}

absl::StatusOr<bool> RemoteWorld::IsAlive(Entity entity) const {
  return FalseIfDead(Catch([&] { return Read(*world_, entity, {}).empty(); }));
}

absl::StatusOr<bool> RemoteWorld::HasKey(Entity entity, const internal::ComponentKey& key) const {
  const Projection presence{key, std::vector<Field>(), true};
  return FalseIfDead(Catch([&] { return Read(*world_, entity, {&presence, 1}).front().Has(0); }));
}

absl::StatusOr<bool> RemoteWorld::Has(Entity entity, ComponentId id) const {
  return HasKey(entity, {.id = id});
}

absl::Status RemoteWorld::GetInto(Entity entity, std::span<const internal::Argument> values) const {
  return Catch([&] {
    std::vector<Projection> wanted;
    for (const internal::Argument& value : values) {
      wanted.emplace_back(internal::ProjectionOf(*value.type)).key.isotope = value.isotope;
    }
    const std::vector<ComponentRows> components = Read(*world_, entity, wanted);
    for (std::size_t i = 0; i < values.size(); ++i) {
      internal::FillStructs(*values[i].type, components[i].columns, 1, values[i].value);
    }
  });
}

absl::Status RemoteWorld::IsotopesInto(Entity entity, const internal::Layout& type,
                                       absl::FunctionRef<void*(Discriminant)> place) const {
  return Catch([&] {
    Projection all = internal::ProjectionOf(type);
    all.each_isotope = true;
    v1::GetResponse response = AskEntity(*world_, entity, {&all, 1});
    for (v1::ComponentRows& message : *response.mutable_components()) {
      const ComponentRows rows = codec::Decode(message, 1);
      void* value = place(internal::SplitIsotope(rows.name).second.value_or(0));
      internal::FillStructs(type, rows.columns, 1, static_cast<std::byte*>(value));
    }
  });
}

absl::StatusOr<ComponentChanges> RemoteWorld::ChangesOf(const internal::ComponentKey& key,
                                                        std::uint64_t since) const {
  return Catch([&] {
    std::vector<v1::Call> call(1);
    v1::GetChangesRequest& request = world_->Address(call[0].mutable_get_changes());
    codec::Encode(key, world_->seen(), *request.mutable_component());
    request.set_since(since);
    internal::CallPipeline pipeline(world_->connection());
    pipeline.Push(std::move(call));
    ComponentChanges changes;
    const auto take = [&](v1::Reply& reply) {
      world_->Note(reply.get_changes().header());
      return Catch([&] { codec::Decode(reply.get_changes(), changes); });
    };
    OrThrow(pipeline.Pop({}, {take, [&] { changes = {}; }}));
    return changes;
  });
}

absl::StatusOr<ComponentChanges> RemoteWorld::Changes(ComponentId id, std::uint64_t since) const {
  return ChangesOf({.id = id}, since);
}

absl::StatusOr<Record> RemoteWorld::Get(Entity entity, ComponentId id) const {
  const Projection whole{{.id = id}};
  return Catch([&] { return Read(*world_, entity, {&whole, 1}).front().RecordAt(0); });
}

absl::StatusOr<std::vector<Record>> RemoteWorld::Components(Entity entity) const {
  return Catch([&] {
    v1::GetResponse response = AskEntity(*world_, entity, {}, true);
    std::vector<Record> records;
    for (v1::ComponentRows& rows : *response.mutable_components())
      records.push_back(codec::Decode(rows, 1).RecordAt(0));
    return records;
  });
}

absl::StatusOr<std::string> RemoteWorld::NameOf(Entity entity) const {
  return Catch([&] { return AskEntity(*world_, entity, {}).name(); });
}

absl::StatusOr<Entity> RemoteWorld::Named(std::string_view name) const {
  return Catch([&] {
    v1::Call call;
    world_->Address(call.mutable_get()).set_name(codec::Utf8(name, "the entity name"));
    const std::vector<Entity> found =
        codec::Decode(Ask(*world_, call, &v1::Reply::mutable_get).entity());
    return found.empty() ? Entity() : found.front();
  });
}

absl::Status RemoteWorld::GetResourceInto(const internal::Argument& value) const {
  return Catch([&] {
    internal::FillStructs(*value.type,
                          ReadResource(*world_, internal::ProjectionOf(*value.type)).columns, 1,
                          value.value);
    world_->MarkSeen(*value.type);
  });
}

absl::StatusOr<Record> RemoteWorld::GetResource(ComponentId id) const {
  return Catch([&] { return ReadResource(*world_, {{.id = id}}).RecordAt(0); });
}

absl::StatusOr<std::uint64_t> RemoteWorld::Count(const Filter& filter) const {
  return Catch([&] {
    v1::Call call;
    auto& request = NeedsEpoch(filter) ? world_->Address(call.mutable_count())
                                       : world_->AddressAnyEpoch(call.mutable_count());
    codec::Encode(filter, world_->seen(), *request.mutable_filter());
    return Ask(*world_, call, &v1::Reply::mutable_count).count();
  });
}

absl::StatusOr<std::uint64_t> RemoteWorld::Query(std::string_view statements,
                                                 const Parameters& parameters, const RowSink& sink,
                                                 const Stop& stop, const WarningSink& warn) const {
  return Catch([&] {
    std::vector<v1::Call> call(1);
    v1::QueryRequest& request = world_->Address(call[0].mutable_query());
    request.set_statements(codec::Utf8(statements, "the query"));
    codec::Encode(parameters, *request.mutable_parameters());
    internal::CallPipeline pipeline(world_->connection());
    pipeline.Push(std::move(call));
    std::uint64_t revision = 0;
    const auto take = [&](v1::Reply& reply) {
      v1::QueryResponse& part = *reply.mutable_query();
      world_->Note(part.header());
      revision = part.header().revision();
      std::vector<StatementWarning> warnings;
      for (const v1::Warning& warning : part.warnings()) warnings.push_back(codec::Decode(warning));
      if (warn && !warnings.empty()) warn(part.statement(), warnings);
      return part.has_table() ? sink(part.statement(), codec::Decode(*part.mutable_table()))
                              : absl::OkStatus();
    };
    OrThrow(pipeline.Pop(stop, {take}));
    return revision;
  });
}

absl::StatusOr<ComponentInfo> RemoteWorld::Describe(std::string_view name) const {
  return Catch([&] {
    // The server would take an empty name as a request for all types.
    if (name.empty()) internal::Fail(Reason::kUnknownComponent, "no component has an empty name");
    v1::Call call;
    world_->Address(call.mutable_describe()).set_name(codec::Utf8(name, "the component name"));
    const WorldSchema one = codec::Decode(Ask(*world_, call, &v1::Reply::mutable_describe));
    return !one.kinds.empty()       ? one.kinds.front()
           : one.components.empty() ? one.resources.at(0)
                                    : one.components.front();
  });
}

absl::StatusOr<WorldSchema> RemoteWorld::Describe() const {
  v1::Call call;
  world_->Address(call.mutable_describe());
  return Catch([&] { return codec::Decode(Ask(*world_, call, &v1::Reply::mutable_describe)); });
}

absl::StatusOr<WorldStats> RemoteWorld::Stats() const {
  v1::Call call;
  world_->AddressAnyEpoch(call.mutable_get_stats());
  return Catch([&] { return codec::Decode(Ask(*world_, call, &v1::Reply::mutable_get_stats)); });
}

absl::StatusOr<std::uint64_t> RemoteWorld::Hash() const {
  v1::Call call;
  world_->AddressAnyEpoch(call.mutable_get_hash());
  return Catch([&] { return Ask(*world_, call, &v1::Reply::mutable_get_hash).hash(); });
}

}  // namespace orrery
