#include "access/gate.h"

#include <openssl/crypto.h>

#include "codec/credentials.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Fail;

Gate::Gate(const ServerOptions& options) : path_(options.tokens_file), warn_(options.on_warning) {
  if (!options.token.empty()) {
    admin_ = {HashOf(codec::CheckedToken(options.token)),
              std::make_shared<const Caller>(Caller::Admin("--token"))};
  }
  Reload();
}

void Gate::Reload() {
  std::vector<Token> tokens = path_.empty() ? std::vector<Token>() : ReadTokens(path_);
  if (admin_.has_value()) tokens.push_back(*admin_);
  if (tokens.empty() && wants_tokens() && warn_)
    warn_("the tokens file " + path_ + " has no token, so every call is refused");
  const internal::MutexLock lock(mutex_);
  tokens_ = std::move(tokens);
}

std::shared_ptr<const Caller> Gate::Identify(std::string_view header) const {
  if (!wants_tokens()) return anyone_;
  constexpr std::string_view kScheme = "Bearer ";
  if (!internal::EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) {
    Fail(Reason::kUnauthenticated,
         "this server needs a token: give --token or ORRERY_TOKEN, ClientOptions::token, or the "
         "header `authorization: Bearer TOKEN`");
  }
  const TokenHash hash = HashOf(header.substr(kScheme.size()));
  std::shared_ptr<const Caller> caller;
  const internal::MutexLock lock(mutex_);
  for (const Token& token : tokens_) {
    if (CRYPTO_memcmp(token.hash.data(), hash.data(), hash.size()) == 0) caller = token.caller;
  }
  if (caller == nullptr)
    Fail(Reason::kUnauthenticated,
         "the server doesn't know this token: it is wrong, or was revoked");
  return caller;
}

}  // namespace orrery::server
