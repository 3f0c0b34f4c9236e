#include "calls/handlers/handlers.h"
#include "calls/players.h"
#include "calls/watch_slot.h"

namespace orrery::server {
namespace {

// Sends a watch's updates as the replies of a call.
class CallSink final : public WatchSink {
 public:
  CallSink(CallPtr call, std::uint64_t epoch)
      : call_(std::move(call)), epoch_(epoch), slot_(call_->context()) {
    if (const PlayerSession* session = call_->session()) ticket_ = session->quota().Watch();
  }

  void Deliver(std::shared_ptr<const EncodedUpdate> update, const Receipt& receipt,
               Pool::Task sent) override {
    revision_ = update->revision;
    paused_ = update->paused.value_or(paused_);
    for (const std::string& message : update->messages)
      call_->Publish(v1::Reply::kWatch, {update, &message}, {&receipt, 1});
    if (sent) call_->sink().WhenUnsentIsAtMost(0, std::move(sent));
  }

  bool has_unsent() const override { return call_->sink().unsent_bytes() > 0; }
  void End(const absl::Status& reason) override {
    ticket_.reset();
    if (IsElsewhere(reason) && revision_.has_value()) {
      v1::Header& resume = *call_->request().first.mutable_watch()->mutable_resume();
      resume.set_revision(*revision_);
      resume.set_epoch(epoch_);
    }
    // Only a new stream makes a client forget that a tick had failed.
    call_->End(IsElsewhere(reason) && paused_
                   ? internal::MakeError(Reason::kUnavailable, internal::MessageOf(reason))
                   : reason);
    call_->wait_limit().cancellation->Cancel(Cancellation::Cause::kCallerGone);  // For its timer.
  }

 private:
  const CallPtr call_;
  const std::uint64_t epoch_;
  const WatchSlot slot_;
  PlayerQuota::Ticket ticket_;
  // As of the last update. The hub serializes its calls, so these need no lock.
  std::optional<std::uint64_t> revision_;
  bool paused_ = false;
};

// A watch has no thread that could notice its deadline or its cancellation.
void EndWhenStopped(Pool& pool, const WaitLimit& wait_limit, const std::shared_ptr<WatchHub>& hub,
                    const std::weak_ptr<WatchHub::Watcher>& weak) {
  const auto end = [weak, weak_hub = std::weak_ptr(hub)](Reason reason, const char* message) {
    const auto watcher = weak.lock();
    if (watcher != nullptr) weak_hub.lock()->Remove(watcher, internal::MakeError(reason, message));
  };
  std::optional<Pool::Timer> timer;
  if (wait_limit.deadline != Clock::time_point::max()) {
    timer = pool.At(wait_limit.deadline, Pool::Kind::kCall,
                    [end] { end(Reason::kDeadlineExceeded, "the deadline passed"); });
  }
  const auto on_cancel = [&pool, end, timer] {
    if (timer.has_value()) pool.Cancel(*timer);
    pool.Defer([end] { end(Reason::kCancelled, "the watch was cancelled"); });
  };
  wait_limit.cancellation->OnCancel(on_cancel);
  if (wait_limit.cancellation->cancelled()) on_cancel();
}

void BeginWatch(Call& call, const v1::WatchRequest& request, ServedWorld& world,
                const Feed::Query& query) {
  const std::shared_ptr<void> hold = std::move(call.request().hold);
  // Take a fresh receipt: the first snapshot may be old, and its receipt doesn't prove that this
  // node still owns the world.
  Receipt receipt;
  world.counts(&receipt);
  call.Use(receipt);
  auto sink = std::make_shared<CallSink>(call.shared_from_this(), world.epoch());
  WatchHub::Options options{
      .is_foreign = request.has_resume() && request.resume().epoch() != world.epoch(),
      .max_rate = request.max_rate(),
      .heartbeat = std::chrono::milliseconds(request.heartbeat_ms())};
  if (request.has_resume() && !options.is_foreign) options.resume = request.resume().revision();
  const std::shared_ptr<WatchHub>& hub = world.watches();
  EndWhenStopped(call.context().pool, call.wait_limit(), hub,
                 call.Limited([&] { return hub->Add(query, options, std::move(sink)); }));
}

}  // namespace

void Watch(Call& call, const v1::WatchRequest& request) {
  call.request().accounts.clear();  // A watch never ends, so each step has its own account.
  const WorldPtr world = call.registry().Find(request.world(), request.epoch(), call.readable());
  world->CountCall(false);
  Feed::Query query{.select = request.select(),
                    .form = codec::FormOf(request),
                    .changed_fields = request.changed_fields()};
  if (call.session() == nullptr) {
    query.parameters = codec::Decode(request.parameters());
    return BeginWatch(call, request, *world, query);
  }
  const internal::Invocation invocation = InvocationOf(call, request, request.select());
  query.select = invocation.Statement();
  query.parameters = invocation.Parameters();
  query.player = call.session()->subject();
  query.quota = call.session()->shared_quota();
  call.Submit(
      *world, [&call, &request, world, query, routine = invocation.routine](const Turn& turn) {
        AdmitPlayer(call, world, *OrThrow(turn), routine);
        call.Defer([&call, &request, world, query] { BeginWatch(call, request, *world, query); });
      });
}

}  // namespace orrery::server
