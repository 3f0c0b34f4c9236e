#pragma once

#include <memory>
#include <string>
#include <vector>

#include "orrery/stop.h"

namespace orrery::server {

// Named objects of a few megabytes, in one folder that all nodes reach. No name is written twice,
// and none is read before its Put has returned. It is safe to use from many threads. Every call may
// wait, and fails by throwing kStorageFailed.
class ObjectStore {
 public:
  // `location` is s3://BUCKET/PREFIX or a directory. Fails with kInvalidValue.
  static std::unique_ptr<ObjectStore> At(const std::string& location, const std::string& folder);

  virtual ~ObjectStore() = default;

  // Call it once, before any node's first Put.
  virtual void MakeFolder() = 0;
  // Returns once it is durable.
  virtual void Put(const std::string& name, std::string_view bytes, const Stop& stop) = 0;
  virtual std::string Get(const std::string& name, const Stop& stop) = 0;
  virtual std::vector<std::string> List(const Stop& stop) = 0;
  virtual void Delete(const std::string& name, const Stop& stop) = 0;
};

}  // namespace orrery::server
