#include "calls/authorize.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

// It has no default, so a call that is added to the protocol and not here fails to compile.
void Authorize(const Caller& caller, const v1::Call& call) {
  const auto read = [&](const auto& request) { caller.Expect(Role::kRead, request.world()); };
  const auto write = [&](const auto& request) { caller.Expect(Role::kWrite, request.world()); };
  const auto admin = [&](const auto& request) { caller.Expect(Role::kAdmin, request.world()); };
  switch (call.request_case()) {
    case v1::Call::kForkWorld:
      read(call.fork_world());
      return caller.Expect(Role::kAdmin, call.fork_world().to());
    case v1::Call::kDiff:
      caller.Expect(Role::kRead, call.diff().left());
      return caller.Expect(Role::kRead, call.diff().right());
      // clang-format off
    case v1::Call::kListWorlds: return;  // It lists only what the caller may read.
    case v1::Call::kDescribe: return read(call.describe());
    case v1::Call::kGetStats: return read(call.get_stats());
    case v1::Call::kGetHash: return read(call.get_hash());
    case v1::Call::kGet: return read(call.get());
    case v1::Call::kGetResource: return read(call.get_resource());
    case v1::Call::kCount: return read(call.count());
    case v1::Call::kScan: return read(call.scan());
    case v1::Call::kQuery: return read(call.query());
    case v1::Call::kGetChanges: return read(call.get_changes());
    case v1::Call::kWatch: return read(call.watch());
    case v1::Call::kBackup: return read(call.backup());
    case v1::Call::kCommit: return read(call.commit());
    case v1::Call::kApply: return read(call.apply());
    case v1::Call::kExecute: return read(call.execute());
    case v1::Call::kTick: return write(call.tick());
    case v1::Call::kRun: return write(call.run());
    case v1::Call::kPause: return write(call.pause());
    case v1::Call::kCreateWorld: return admin(call.create_world());
    case v1::Call::kDropWorld: return admin(call.drop_world());
    case v1::Call::kRestore: return admin(call.restore());
    case v1::Call::kCancel: return admin(call.cancel());
    case v1::Call::REQUEST_NOT_SET: break;
      // clang-format on
  }
  internal::Fail(Reason::kInvalidRequest, "a call has no request that this server knows");
}

}  // namespace orrery::server
