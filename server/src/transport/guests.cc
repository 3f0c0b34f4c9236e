#include "transport/guests.h"

#include <grpc/grpc.h>
#include <grpcpp/server_context.h>

#include <map>
#include <mutex>
#include <string_view>

namespace orrery::server {
namespace {

using namespace grpc::experimental;

struct Room {
  const std::size_t most;
  std::mutex mutex = {};  // Guards the rest.
  std::uint64_t arrivals = 0;
  std::map<std::uint64_t, grpc_call*> calls = {};  // By arrival, each with a reference.
};

// It lives as long as its call.
class Guest final : public Interceptor {
 public:
  Guest(std::shared_ptr<Room> room, ServerRpcInfo& info) : room_(std::move(room)), info_(info) {}

  ~Guest() override {
    std::unique_lock lock(room_->mutex);
    const auto place = room_->calls.extract(arrival_);
    lock.unlock();
    if (!place.empty()) grpc_call_unref(place.mapped());
  }

  void Intercept(InterceptorBatchMethods* methods) override {
    if (methods->QueryInterceptionHookPoint(InterceptionHookPoints::POST_RECV_INITIAL_METADATA))
      Enter();
    methods->Proceed();
  }

 private:
  void Enter() {
    grpc_call* call = info_.server_context()->c_call();
    if (call == nullptr) return;
    grpc_call_ref(call);
    std::unique_lock lock(room_->mutex);
    room_->calls.emplace(arrival_ = ++room_->arrivals, call);
    if (room_->calls.size() <= room_->most) return;
    grpc_call* oldest = room_->calls.extract(room_->calls.begin()).mapped();
    lock.unlock();
    grpc_call_cancel_with_status(
        oldest, GRPC_STATUS_RESOURCE_EXHAUSTED,
        "too many calls of health or reflection are open, and this was the oldest", nullptr);
    grpc_call_unref(oldest);
  }

  const std::shared_ptr<Room> room_;
  ServerRpcInfo& info_;
  std::uint64_t arrival_ = 0;
};

class Doorman final : public ServerInterceptorFactoryInterface {
 public:
  Interceptor* CreateServerInterceptor(ServerRpcInfo* info) override {
    const std::string_view method = info->method() == nullptr ? "" : info->method();
    if (method.starts_with("/grpc.health.")) return new Guest(health_, *info);
    return method.starts_with("/grpc.reflection.") ? new Guest(reflection_, *info) : nullptr;
  }

 private:
  const std::shared_ptr<Room> health_{new Room{1024}};
  const std::shared_ptr<Room> reflection_{new Room{64}};  // Each of these has a thread.
};

}  // namespace

std::unique_ptr<ServerInterceptorFactoryInterface> LimitGuests() {
  return std::make_unique<Doorman>();
}

}  // namespace orrery::server
