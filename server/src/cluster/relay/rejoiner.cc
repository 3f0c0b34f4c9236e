#include "cluster/relay/rejoiner.h"

#include "calls/dispatcher.h"

namespace orrery::server {

// An internal lane of the stream, which the client doesn't see.
class Rejoiner::Errand final : public BorrowedLane, public std::enable_shared_from_this<Errand> {
 public:
  explicit Errand(std::shared_ptr<Rejoiner> owner) : owner_(std::move(owner)) {}

  void Run(std::unique_ptr<Request> request) {
    owner_->backend_.registry.context().pool.Defer(
        [this, self = shared_from_this(), request = std::move(request)]() mutable {
          const std::shared_ptr<Router> router = owner_->router_.lock();
          if (router == nullptr || owner_->ended_) return;
          if (request = router->Route(std::move(request), self); request != nullptr)
            Dispatch(*std::make_shared<Call>(owner_->backend_, owner_->origin_, std::move(request),
                                             self, cancellation_));
        });
  }

  void Send(Reply reply, bool /*done*/) override {
    if (absl::IsUnavailable(reply.error)) owner_->NoteBreak();
  }
  void SendNow(Reply reply) override { Send(std::move(reply), false); }
  std::size_t unsent_bytes() const override { return 0; }
  void WhenUnsentIsAtMost(std::size_t /*bytes*/, Pool::Task task) override {
    owner_->backend_.registry.context().pool.Defer(std::move(task));
  }
  const std::shared_ptr<Cancellation>& cancellation() const override { return cancellation_; }
  std::unique_ptr<Request> TakeNextIf(absl::FunctionRef<bool(const Request&)> /*wanted*/,
                                      Pool::Task /*when_it_comes*/) override {
    return nullptr;
  }
  void GiveBack(std::vector<std::unique_ptr<Request>> undone) override {
    if (!undone.empty()) Run(std::move(undone.front()));
  }
  void Break(const absl::Status& /*reason*/) override { owner_->NoteBreak(); }

 private:
  const std::shared_ptr<Rejoiner> owner_;
  const std::shared_ptr<Cancellation> cancellation_ = std::make_shared<Cancellation>();
};

void Rejoiner::NoteAnswer(const std::string& world) {
  const MutexLock lock(mutex_);
  if (seats_.contains(world) || std::ranges::count(origin_->caller->player()->worlds, world) == 0)
    return;
  const MapPtr map = follower_.map();
  const ClusterMap::World* known = map->FindWorld(world);
  if (known == nullptr) return;
  if (seats_.empty()) LookLater();
  seats_[world] = {known->record.epoch(), known->fence};
}

void Rejoiner::NoteBreak() {
  const MutexLock lock(mutex_);
  for (auto& [world, seat] : seats_) seat.fence = 0;
}

void Rejoiner::LookLater() {
  using std::chrono::milliseconds;
  const HostContext& context = backend_.registry.context();
  const milliseconds pause =
      std::clamp(context.options.players.grace / 4, milliseconds(100), milliseconds(2000));
  context.pool.At(Clock::now() + pause, Pool::Kind::kCall, [weak = weak_from_this()] {
    if (const std::shared_ptr<Rejoiner> self = weak.lock()) self->Look();
  });
}

void Rejoiner::Look() {
  if (ended_) return;
  const MapPtr map = follower_.map();
  const MutexLock lock(mutex_);
  std::erase_if(seats_, [&](const auto& seat) {
    const ClusterMap::World* world = map->FindWorld(seat.first);
    return world == nullptr || world->record.epoch() != seat.second.epoch;
  });
  for (auto& [name, seat] : seats_) {
    const std::int64_t fence = map->FindWorld(name)->fence;
    if (std::exchange(seat.fence, fence) == fence) continue;
    auto request = std::make_unique<Request>();
    request->first.mutable_join()->set_world(name);
    request->first.mutable_join()->set_epoch(seat.epoch);
    std::make_shared<Errand>(shared_from_this())->Run(std::move(request));
  }
  if (!seats_.empty()) LookLater();
}

}  // namespace orrery::server
