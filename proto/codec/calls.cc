#include "codec/calls.h"

namespace orrery::codec {

// The switch has no default, so a call that is added to the protocol and not here fails to compile.
Target TargetOf(const v1::Call& call) {
  const auto of = [](const auto& request) { return Target{&request.world(), request.epoch()}; };
  switch (call.request_case()) {
    case v1::Call::kListWorlds:
    case v1::Call::kCreateWorld:
    case v1::Call::kMoveWorld:
    case v1::Call::kGetAccess:
    case v1::Call::REQUEST_NOT_SET:
      break;
      // clang-format off
    case v1::Call::kRestore: return {&call.restore().world()};
    case v1::Call::kDiff: return {&call.diff().left()};
    case v1::Call::kForkWorld: return of(call.fork_world());
    case v1::Call::kDropWorld: return of(call.drop_world());
    case v1::Call::kDescribe: return of(call.describe());
    case v1::Call::kGetStats: return of(call.get_stats());
    case v1::Call::kGetHash: return of(call.get_hash());
    case v1::Call::kGet: return of(call.get());
    case v1::Call::kGetResource: return of(call.get_resource());
    case v1::Call::kCount: return of(call.count());
    case v1::Call::kScan: return of(call.scan());
    case v1::Call::kQuery: return of(call.query());
    case v1::Call::kGetChanges: return of(call.get_changes());
    case v1::Call::kWatch: return of(call.watch());
    case v1::Call::kBackup: return of(call.backup());
    case v1::Call::kCommit: return of(call.commit());
    case v1::Call::kApply: return of(call.apply());
    case v1::Call::kExecute: return of(call.execute());
    case v1::Call::kTick: return of(call.tick());
    case v1::Call::kRun: return of(call.run());
    case v1::Call::kPause: return of(call.pause());
    case v1::Call::kCancel: return of(call.cancel());
    case v1::Call::kJoin: return of(call.join());
      // clang-format on
  }
  return {};
}

v1::Retry* RetryOf(v1::Call& call) {
  switch (call.request_case()) {
      // clang-format off
    case v1::Call::kCreateWorld: return call.mutable_create_world()->mutable_retry();
    case v1::Call::kForkWorld: return call.mutable_fork_world()->mutable_retry();
    case v1::Call::kDropWorld: return call.mutable_drop_world()->mutable_retry();
    case v1::Call::kRestore: return call.mutable_restore()->mutable_retry();
    case v1::Call::kCommit: return call.mutable_commit()->mutable_retry();
    case v1::Call::kApply: return call.mutable_apply()->mutable_retry();
    case v1::Call::kExecute: return call.mutable_execute()->mutable_retry();
    case v1::Call::kTick: return call.mutable_tick()->mutable_retry();
    default: return nullptr;
      // clang-format on
  }
}

}  // namespace orrery::codec
