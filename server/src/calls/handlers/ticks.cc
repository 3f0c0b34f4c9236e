// The calls that tick a world, or start and stop its clock.

#include "calls/handlers/handlers.h"

namespace orrery::server {
namespace {

// Keeps a world from ticking, so that a long tick can't hold up the call that pauses it.
class Suspension {
 public:
  explicit Suspension(WorldPtr world) : world_(std::move(world)) { world_->ticker().Suspend(); }
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension() {
    internal::Catch([this] { End(); }).IgnoreError();
  }

  void End() {
    if (const WorldPtr world = std::exchange(world_, nullptr)) world->ticker().Unsuspend();
  }

 private:
  WorldPtr world_;
};

template <class Message>
void SetPace(Call& call, const Message& request, std::optional<Pace> pace) {
  const WorldPtr world = call.Enter(request);
  world->CountCall(true);
  // After a failure, the world goes on as it was.
  auto suspension = std::make_shared<Suspension>(world);
  call.Submit(*world, [&call, &world = *world, pace, suspension](const Turn& turn) {
    const absl::Status set = internal::Catch([&] { world.ticker().Set(*OrThrow(turn), pace); });
    suspension->End();
    OrThrow(set);
    call.Use((*turn)->receipt());
    EndWithWorld(call, {{.revision = (*turn)->world().Revision()}, world.epoch()});
  });
}

}  // namespace

void Tick(Call& call, const v1::TickRequest& request) {
  const WorldPtr world = call.EnterToWrite(request, request.select());
  world->CountCall(true);
  call.Submit(*world, [&call, &request, &world = *world,
                       parameters = codec::Decode(request.parameters())](const Turn& turn) {
    const Attempt attempt = call.AttemptOf(request.retry());
    if (!turn.ok()) internal::Throw(world.Refuse(attempt, turn.status()));
    Committer& committer = **turn;
    world.stats().RefreshIfCheap(committer);
    OutcomePtr outcome =
        committer.Tick(request.dt(), request.select(), parameters, attempt, call.stop());
    if (committer.system_failed()) world.ticker().Set(committer, std::nullopt);
    call.Use(committer.receipt());
    call.Defer([&call, &request, outcome = std::move(outcome)] {
      EndWithWrite(call, *outcome, codec::FormOf(request));
    });
  });
}

void Run(Call& call, const v1::RunRequest& request) {
  const Pace pace{request.rate(), request.has_dt() ? request.dt() : 1 / request.rate()};
  Ticker::Check(pace);
  SetPace(call, request, pace);
}

void Pause(Call& call, const v1::PauseRequest& request) { SetPace(call, request, std::nullopt); }

}  // namespace orrery::server
