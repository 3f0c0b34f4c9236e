// The calls about whole worlds.

#include <algorithm>

#include "calls/handlers/handlers.h"
#include "codec/inspect.h"
#include "orrery/internal/encoding.h"

namespace orrery::server {
namespace {

// After waiting this long for a busy world, answer with its last known statistics.
constexpr auto kListingWaitLimit = std::chrono::milliseconds(100);
constexpr auto kStatsWaitLimit = std::chrono::milliseconds(400);

Registry::Change ChangeFor(Call& call, const v1::Retry& retry) {
  Attempt attempt = call.AttemptOf(retry);
  // Turn a sequence number into a request id. These calls are rare, and their ids are kept in the
  // worlds' directories.
  if (const std::uint64_t sequence = std::exchange(attempt.sequence, 0); sequence != 0)
    attempt.request_id = internal::Cat(attempt.writer, "/", sequence);
  return {std::move(attempt), call.wait_limit(),
          [self = call.shared_from_this()](const Outcome& done) {
            self->Do([&] { EndWithWorld(*self, done); });
          }};
}

// Ignores a missing world: the registry reports that later, or recognises the call as a repeat.
void ListIn(Call& call, const std::string& world) {
  internal::Catch([&] {
    call.List(*call.registry().Find(world, 0, call.readable()));
  }).IgnoreError();
}

// Gathers an answer from each world. The call ends when the last reference to the listing is
// released.
class Listing {
 public:
  explicit Listing(CallPtr call) : call_(std::move(call)) {}
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  ~Listing() {
    call_->Do([this] {
      const MutexLock lock(mutex_);
      if (call_->cluster() != nullptr)
        call_->cluster()->CompleteListing(call_->caller(), response_);
      auto& worlds = *response_.mutable_worlds();
      std::sort(worlds.begin(), worlds.end(), [](auto& a, auto& b) { return a.name() < b.name(); });
      call_->EndWith(v1::Reply::kListWorlds, response_);
    });
  }

  void AddFault(const std::string& name, const absl::Status& fault) {
    const MutexLock lock(mutex_);
    v1::WorldInfo& info = *response_.add_worlds();
    info.set_name(name);
    info.set_fault(internal::MessageOf(fault));
  }

  void Add(ServedWorld& world, const WorldStats& stats, const Receipt& receipt) {
    if (receipt.fate() == Log::Fate::kLost) return AddFault(world.name(), receipt.Error());
    const MutexLock lock(mutex_);
    call_->Use(receipt);
    v1::WorldInfo& info = WithHeader(*response_.add_worlds(), stats.revision, world.epoch());
    info.set_name(world.name());
    info.set_entities(stats.entities.alive);
    info.set_tick(stats.tick);
    info.set_seed(stats.seed);
    info.set_bytes(stats.bytes);
    info.set_running(world.ticker().stats().running);
    info.set_refuses_writes(world.refuses_writes());
    info.set_refuses_ticks(world.refuses_ticks());
  }

 private:
  const CallPtr call_;
  Mutex mutex_;  // It also guards the call.
  v1::ListWorldsResponse response_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void ListWorlds(Call& call) {
  if (call.cluster() != nullptr && !call.origin().is_node) return call.cluster()->ListWorlds(call);
  const auto listing = std::make_shared<Listing>(call.shared_from_this());
  for (const auto& [name, fault] : call.registry().damaged()) {
    if (call.readable()(name)) listing->AddFault(name, fault);
  }
  for (const WorldPtr& world : call.registry().All()) {
    if (!call.readable()(world->name())) continue;
    const auto add = [listing, world](const absl::StatusOr<WorldStats>& stats,
                                      const Receipt& receipt) {
      stats.ok() ? listing->Add(*world, *stats, receipt)
                 : listing->AddFault(world->name(), stats.status());
    };
    world->stats().Get(StatsCache::Detail::kBrief, kListingWaitLimit, add);
  }
}

void CreateWorld(Call& call, const v1::CreateWorldRequest& request) {
  call.registry().Create(request.world(), request.seed(), ChangeFor(call, request.retry()));
}

void ForkWorld(Call& call, const v1::ForkWorldRequest& request) {
  const auto seed = request.has_seed() ? std::optional(request.seed()) : std::nullopt;
  ListIn(call, request.world());
  call.registry().Fork(request.world(), request.epoch(), request.to(), seed,
                       ChangeFor(call, request.retry()), call.readable());
}

void DropWorld(Call& call, const v1::DropWorldRequest& request) {
  ListIn(call, request.world());
  call.registry().Drop(request.world(), request.epoch(), ChangeFor(call, request.retry()),
                       call.readable());
}

void MoveWorld(Call& call, const v1::MoveWorldRequest& request) {
  if (call.cluster() != nullptr) return call.cluster()->MoveWorld(call, request);
  call.registry().Find(request.world(), 0, call.readable());
  internal::Fail(Reason::kInvalidRequest,
                 "this server is not a node of a cluster, so it has nowhere to move a world");
}

void Restore(Call& call, const v1::RestoreRequest& request) {
  std::deque<std::string> parts;
  std::uint64_t checksum = 0;
  const auto take = [&](v1::Call& part) {
    std::string& data = *part.mutable_restore()->mutable_data();
    if (!data.empty()) checksum = internal::Checksum(parts.emplace_back(std::move(data)), checksum);
  };
  take(call.request().first);
  for (v1::Call& part : call.request().rest) take(part);

  std::size_t offset = 0;  // In the first part.
  const auto read = [&](std::span<char> buffer) {
    std::size_t done = 0;
    while (done < buffer.size() && !parts.empty()) {
      const std::size_t count =
          parts.front().copy(buffer.data() + done, buffer.size() - done, offset);
      done += count;
      if ((offset += count) < parts.front().size()) continue;
      parts.pop_front();
      offset = 0;
    }
    return done;
  };
  call.registry().Restore(request.world(), read, checksum, ChangeFor(call, request.retry()));
}

void GetStats(Call& call, const v1::GetStatsRequest& request) {
  const WorldPtr world = call.registry().Find(request.world(), request.epoch(), call.readable());
  const auto answer = [self = call.shared_from_this(), world](absl::StatusOr<WorldStats> known,
                                                              const Receipt& receipt) {
    self->Use(receipt);
    self->Defer([&call = *self, world, known = std::move(known)]() mutable {
      WorldStats stats = OrThrow(std::move(known));
      world->Complete(stats);
      v1::GetStatsResponse response;
      codec::Encode(stats, WithHeader(response, stats.revision, world->epoch()));
      call.EndWith(v1::Reply::kGetStats, response);
    });
  };
  const Clock::duration time_left = call.wait_limit().deadline - Clock::now();
  world->stats().Get(StatsCache::Detail::kFull,
                     std::min<Clock::duration>(kStatsWaitLimit, time_left / 2), answer);
}

void Cancel(Call& call, const v1::CancelRequest& request) {
  const WorldPtr world = call.registry().Find(request.world(), request.epoch(), call.readable());
  if (!world->running_calls()->Cancel(request.id())) {
    internal::Fail(Reason::kInvalidValue, "world ", world->name(), " has no call with the id ",
                   request.id(), "; it may have ended. The world's stats list those that it has");
  }
  Receipt receipt;
  const std::uint64_t revision = world->counts(&receipt).revision;
  call.Use(receipt);
  EndWithWorld(call, {{.revision = revision}, world->epoch()});
}

}  // namespace orrery::server
