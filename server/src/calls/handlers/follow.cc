// A read that is followed. Schemas, statistics and the list of worlds aren't query results, so they
// can't be watched. The server polls them instead, and sends each answer that has changed.

#include <algorithm>

#include "calls/dispatcher.h"
#include "calls/handlers/handlers.h"
#include "calls/watch_slot.h"
#include "orrery/internal/interrupt.h"

namespace orrery::server {
namespace {

// The header is field 1 of each such response except ListWorlds', and so comes first.
std::string_view WithoutHeader(const Reply& reply) {
  std::string_view bytes = *reply.response;
  if (reply.field == v1::Reply::kListWorlds) return bytes;
  constexpr std::size_t kTagAndLength = 2;
  return bytes.substr(kTagAndLength + static_cast<std::uint8_t>(bytes.at(1)));
}

// Repeats a read, one at a time, and receives each read's single reply.
class Follower final : public ReplySink, public std::enable_shared_from_this<Follower> {
 public:
  explicit Follower(CallPtr call)
      : call_(std::move(call)),
        slot_(call_->context()),
        spacing_(std::chrono::milliseconds(call_->request().first.has_get() ? 100 : 250)) {}

  void Read() {
    call_->Do([this] {
      call_->Limited(internal::CheckInterrupt);
      began_ = Clock::now();
      Dispatch(*call_->Once(shared_from_this()));
    });
  }

  void Send(Reply reply, bool /*done*/) override {
    call_->Defer([self = shared_from_this(), reply = std::move(reply)] { self->Take(reply); });
  }
  void SendNow(Reply reply) override { Send(std::move(reply), false); }
  std::size_t unsent_bytes() const override { return 0; }
  void WhenUnsentIsAtMost(std::size_t /*bytes*/, Pool::Task task) override {
    call_->context().pool.Defer(std::move(task));
  }

 private:
  void Take(const Reply& reply) {
    OrThrow(reply.error);
    if (last_.response == nullptr || WithoutHeader(last_) != WithoutHeader(reply)) {
      last_ = {reply.field, reply.response};
      call_->Publish(reply.field, reply.response, {reply.receipts.data(), reply.receipts.size()});
    }
    // Limit a slow read to a fifth of the time, but never pause for more than a second.
    const Clock::time_point now = Clock::now();
    const Clock::time_point due =
        now + std::clamp<Clock::duration>(4 * (now - began_), spacing_, std::chrono::seconds(1));
    call_->sink().WhenUnsentIsAtMost(0, [self = shared_from_this(), due] {
      const bool gone = self->call_->wait_limit().cancellation->cancelled();
      self->call_->context().pool.At(gone ? Clock::now() : due, Pool::Kind::kWatch,
                                     [self] { self->Read(); });
    });
  }

  const CallPtr call_;
  const WatchSlot slot_;
  const Clock::duration spacing_;
  Clock::time_point began_;
  Reply last_;
};

}  // namespace

void Follow(Call& call) {
  const v1::Call& request = call.request().first;
  if (!request.has_list_worlds() && !request.has_describe() && !request.has_get_stats() &&
      !request.has_get()) {
    internal::FailInPublic(
        Reason::kInvalidRequest,
        "only ListWorlds, Describe, GetStats and Get can be followed; Watch follows a query");
  }
  call.request().accounts.clear();  // The call never ends, so each read has its own account.
  call.request().hold.reset();
  std::make_shared<Follower>(call.shared_from_this())->Read();
}

}  // namespace orrery::server
