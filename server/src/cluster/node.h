#pragma once

#include "calls/backend.h"
#include "durable/data_directory.h"

namespace orrery::server {

// A server's part in a cluster; see docs/cluster.md. Every call fails by throwing.
class Node {
 public:
  struct Setting {
    HostContext context;
    ServedWorlds& served;  // It gets the worlds that the node owns.
    std::string address;   // Where the server listens.
    bool wants_tokens;
    std::function<void(bool)> on_cut_off;  // From etcd. Not called after HandOverWorlds.
  };

  // Returns once the other nodes can see this one.
  static std::unique_ptr<Node> Join(const Setting& setting, const Stop& stop);

  // The pool must be stopped first.
  virtual ~Node() = default;

  virtual WorldCatalog& catalog() = 0;
  virtual Cluster& cluster() = 0;

  // Returns once no other node could take any of its worlds, or the time is up. The node keeps
  // forwarding calls.
  virtual void HandOverWorlds(Clock::duration timeout) = 0;
  // Gives up its lease, and ends all that it does in the background.
  virtual void Leave() = 0;
};

// These copy worlds between a cluster and a data directory that no server uses. A download without
// names takes all. Each world is reported, with a line for the user or an error.
using CopyReport =
    absl::FunctionRef<void(const std::string& world, const absl::StatusOr<std::string>& line)>;
void UploadWorlds(const DataDirectory& from, const std::vector<std::string>& names,
                  const ServerOptions& options, CopyReport report);
void DownloadWorlds(DataDirectory& to, std::vector<std::string> names, const ServerOptions& options,
                    CopyReport report);

}  // namespace orrery::server
