#include "calls/authorize.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/players.h"

namespace orrery::server {

// It has no default, so a call that is added to the protocol and not here fails to compile.
void Authorize(const Caller& caller, const v1::Call& call) {
  const auto read = [&](const auto& request) { caller.Expect(Role::kRead, request.world()); };
  const auto write = [&](const auto& request) { caller.Expect(Role::kWrite, request.world()); };
  const auto admin = [&](const auto& request) { caller.Expect(Role::kAdmin, request.world()); };
  // What a player may ask for in these is checked once they are unpacked.
  const auto play = [&](const auto& request) {
    caller.player() != nullptr ? caller.ExpectPlayerOf(request.world()) : read(request);
  };
  switch (call.request_case()) {
    case v1::Call::kForkWorld:
      read(call.fork_world());
      return caller.Expect(Role::kAdmin, call.fork_world().to());
    case v1::Call::kListWorlds:
      if (caller.player() != nullptr)
        internal::FailInPublic(Reason::kPermissionDenied, internal::kWhatPlayersMay);
      return;  // It lists only what the caller may read.
    case v1::Call::kGetAccess:
      return;
    case v1::Call::kDiff:
      caller.Expect(Role::kRead, call.diff().left());
      return caller.Expect(Role::kRead, call.diff().right());
      // clang-format off
    case v1::Call::kDescribe: return read(call.describe());
    case v1::Call::kGetStats: return read(call.get_stats());
    case v1::Call::kGetHash: return read(call.get_hash());
    case v1::Call::kGet: return read(call.get());
    case v1::Call::kGetResource: return read(call.get_resource());
    case v1::Call::kCount: return read(call.count());
    case v1::Call::kScan: return read(call.scan());
    case v1::Call::kQuery: return play(call.query());
    case v1::Call::kGetChanges: return read(call.get_changes());
    case v1::Call::kWatch: return play(call.watch());
    case v1::Call::kBackup: return read(call.backup());
    case v1::Call::kCommit: return play(call.commit());
    case v1::Call::kApply: return play(call.apply());
    case v1::Call::kExecute: return play(call.execute());
    case v1::Call::kTick: return write(call.tick());
    case v1::Call::kRun: return write(call.run());
    case v1::Call::kPause: return write(call.pause());
    case v1::Call::kCreateWorld: return admin(call.create_world());
    case v1::Call::kDropWorld: return admin(call.drop_world());
    case v1::Call::kMoveWorld: return admin(call.move_world());
    case v1::Call::kRestore: return admin(call.restore());
    case v1::Call::kCancel: return admin(call.cancel());
    case v1::Call::kJoin: return play(call.join());
    case v1::Call::REQUEST_NOT_SET: break;
      // clang-format on
  }
  internal::FailInPublic(Reason::kInvalidRequest, "a call has no request that this server knows");
}

}  // namespace orrery::server
