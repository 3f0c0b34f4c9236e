#include "calls/dispatcher.h"

#include "calls/authorize.h"
#include "calls/handlers/handlers.h"

namespace orrery::server {
namespace {

void Route(Call& call, v1::Call& request) {
  switch (request.request_case()) {
      // clang-format off
    case v1::Call::kGetAccess: return GetAccess(call);
    case v1::Call::kListWorlds: return ListWorlds(call);
    case v1::Call::kCreateWorld: return CreateWorld(call, request.create_world());
    case v1::Call::kForkWorld: return ForkWorld(call, request.fork_world());
    case v1::Call::kDropWorld: return DropWorld(call, request.drop_world());
    case v1::Call::kMoveWorld: return MoveWorld(call, request.move_world());
    case v1::Call::kDescribe: return Describe(call, request.describe());
    case v1::Call::kGetStats: return GetStats(call, request.get_stats());
    case v1::Call::kGetHash: return GetHash(call, request.get_hash());
    case v1::Call::kGet: return Get(call, request.get());
    case v1::Call::kGetResource: return GetResource(call, request.get_resource());
    case v1::Call::kCount: return Count(call, request.count());
    case v1::Call::kScan: return Scan(call, request.scan());
    case v1::Call::kQuery: return Query(call, request.query());
    case v1::Call::kGetChanges: return GetChanges(call, request.get_changes());
    case v1::Call::kCommit: return Commit(call, *request.mutable_commit());
    case v1::Call::kApply: return Apply(call, *request.mutable_apply());
    case v1::Call::kExecute: return Execute(call, request.execute());
    case v1::Call::kTick: return Tick(call, request.tick());
    case v1::Call::kRun: return Run(call, request.run());
    case v1::Call::kPause: return Pause(call, request.pause());
    case v1::Call::kBackup: return Backup(call, request.backup());
    case v1::Call::kRestore: return Restore(call, request.restore());
    case v1::Call::kWatch: return Watch(call, request.watch());
    case v1::Call::kDiff: return Diff(call, request.diff());
    case v1::Call::kCancel: return Cancel(call, request.cancel());
    case v1::Call::kJoin: return Join(call, request.join());
    case v1::Call::REQUEST_NOT_SET: break;
      // clang-format on
  }
}

}  // namespace

void Dispatch(Call& call) {
  Request& request = call.request();
  call.Do([&] {
    Authorize(call.caller(), request.first);
    const v1::Retry* retry = request.error.ok() ? nullptr : codec::RetryOf(request.first);
    // An earlier attempt may not have hit this error, and so may have been applied.
    if (retry != nullptr)
      internal::Throw(OutcomeUnknownIfRepeat(call.AttemptOf(*retry), request.error));
    OrThrow(request.error);
    request.first.follow() ? Follow(call) : Route(call, request.first);
  });
}

}  // namespace orrery::server
