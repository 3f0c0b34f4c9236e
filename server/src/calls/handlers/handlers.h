// A function for each kind of call. It begins the call's work, on a thread of the pool; if it
// throws, the call ends with that error.

#pragma once

#include "calls/call.h"
#include "codec/data.h"

namespace orrery::server {

// In access.cc.
void GetAccess(Call& call);

// In worlds.cc.
void ListWorlds(Call& call);
void CreateWorld(Call& call, const v1::CreateWorldRequest& request);
void ForkWorld(Call& call, const v1::ForkWorldRequest& request);
void DropWorld(Call& call, const v1::DropWorldRequest& request);
void MoveWorld(Call& call, const v1::MoveWorldRequest& request);
void Restore(Call& call, const v1::RestoreRequest& request);
void GetStats(Call& call, const v1::GetStatsRequest& request);
void Cancel(Call& call, const v1::CancelRequest& request);

// In point_reads.cc.
void Describe(Call& call, const v1::DescribeRequest& request);
void Get(Call& call, const v1::GetRequest& request);
void GetResource(Call& call, const v1::GetResourceRequest& request);
void Count(Call& call, const v1::CountRequest& request);

// In view_reads.cc.
void GetHash(Call& call, const v1::GetHashRequest& request);
void Scan(Call& call, const v1::ScanRequest& request);
void Query(Call& call, const v1::QueryRequest& request);
void GetChanges(Call& call, const v1::GetChangesRequest& request);
void Backup(Call& call, const v1::BackupRequest& request);
void Diff(Call& call, const v1::DiffRequest& request);

// In commits.cc.
void Commit(Call& call, v1::CommitRequest& request);
void Apply(Call& call, v1::ApplyRequest& request);
void Execute(Call& call, const v1::ExecuteRequest& request);

// In ticks.cc.
void Tick(Call& call, const v1::TickRequest& request);
void Run(Call& call, const v1::RunRequest& request);
void Pause(Call& call, const v1::PauseRequest& request);

// In players.cc.
void Join(Call& call, const v1::JoinRequest& request);

// In follow.cc. It takes any request that has `follow`.
void Follow(Call& call);

// In watches.cc.
void Watch(Call& call, const v1::WatchRequest& request);

// These end one call with an outcome. EndWithWrite may block on a slow caller.
void EndWithWrite(Call& call, const Outcome& outcome, codec::Form form);
void EndWithWorld(Call& call, const Outcome& outcome);

}  // namespace orrery::server
