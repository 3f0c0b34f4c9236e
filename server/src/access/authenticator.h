#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/signing_keys.h"
#include "access/tokens.h"
#include "orrery/internal/mutex.h"
#include "orrery/server.h"

namespace orrery::server {

// Knows the tokens. It is safe to use from many threads, and fails by throwing.
class Authenticator {
 public:
  explicit Authenticator(const ServerOptions& options);

  bool wants_tokens() const { return !path_.empty() || admin_.has_value() || takes_players(); }

  // `header` is the call's `authorization`, or empty. Tokens are compared in constant time.
  std::shared_ptr<const Caller> Identify(std::string_view header) const;

  // Reads the files again. After an error the old tokens stay valid.
  void Reload();

 private:
  bool takes_players() const { return !players_.key_file.empty() || !players_.secret_file.empty(); }
  void WarnOfClientsToken() const;
  std::vector<SigningKey> ReadPlayerKeys() const;

  const std::string path_;
  const PlayerOptions players_;
  const std::function<void(const std::string&)> warn_;
  const std::shared_ptr<const Caller> anyone_ = std::make_shared<const Caller>(Caller::Admin(""));
  std::optional<Token> admin_;

  mutable internal::Mutex mutex_;
  std::vector<Token> tokens_ ABSL_GUARDED_BY(mutex_);
  std::vector<SigningKey> player_keys_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
