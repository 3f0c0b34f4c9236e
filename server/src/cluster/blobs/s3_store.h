#pragma once

#include "cluster/blobs/object_store.h"

namespace orrery::server {

// `place` is BUCKET or BUCKET/PREFIX. The rest comes from the variables that Amazon's tools read:
// AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN and
// AWS_CA_BUNDLE.
std::unique_ptr<ObjectStore> NewS3Store(const std::string& place, const std::string& folder);

}  // namespace orrery::server
