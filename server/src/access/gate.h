#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/tokens.h"
#include "orrery/internal/mutex.h"
#include "orrery/server.h"

namespace orrery::server {

// Knows the tokens. It is safe to use from many threads, and fails by throwing.
class Gate {
 public:
  explicit Gate(const ServerOptions& options);

  bool wants_tokens() const { return !path_.empty() || admin_.has_value(); }

  // `header` is the call's `authorization`, or empty. Its time says nothing of any token.
  std::shared_ptr<const Caller> Identify(std::string_view header) const;

  // Reads the file again. After an error the old tokens hold.
  void Reload();

 private:
  const std::string path_;
  const std::function<void(const std::string&)> warn_;
  const std::shared_ptr<const Caller> anyone_ = std::make_shared<const Caller>(Caller::Admin(""));
  std::optional<Token> admin_;

  mutable internal::Mutex mutex_;
  std::vector<Token> tokens_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
