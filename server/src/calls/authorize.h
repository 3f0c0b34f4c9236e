#pragma once

#include "access/caller.h"
#include "orrery/v1/service.pb.h"

namespace orrery::server {

// The check that each call passes, with its first part, before anything is done for it. Fails with
// kPermissionDenied.
//
// Whether a batch or a script writes is known only once it is whole and parsed, so the read role is
// enough here; CommitRun checks the write role later.
void Authorize(const Caller& caller, const v1::Call& call);

}  // namespace orrery::server
