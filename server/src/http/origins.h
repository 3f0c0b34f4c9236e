#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "orrery/server.h"

namespace orrery::server {

// Keeps other sites' pages out. A browser lets any page open a WebSocket to any address, loopback
// too, and only says in `Origin` whose page it is. A site can also point its own name at this
// server, which then shows only in `Host`.
class Origins {
 public:
  using NameTest = std::function<bool(const std::string& name)>;

  // Fails if one of the options' origins is malformed. `is_certified` says whether the server's
  // certificate has a name.
  Origins(const ServerOptions& options, NameTest is_certified);

  // Why a request with these headers is refused, and how to fix that; or nullopt if it is allowed.
  std::optional<std::string> ObjectionTo(std::string_view host,
                                         std::optional<std::string_view> origin) const;

 private:
  bool IsOurs(const std::string& name) const;

  std::string scheme_;
  std::set<std::string> origins_;
  std::set<std::string> names_;
  NameTest is_certified_;
};

}  // namespace orrery::server
