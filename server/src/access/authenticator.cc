#include "access/authenticator.h"

#include <openssl/crypto.h>

#include "access/player_tokens.h"
#include "codec/credentials.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Fail;

Authenticator::Authenticator(const ServerOptions& options)
    : path_(options.tokens_file), players_(options.players), warn_(options.on_warning) {
  const std::string secret = options.token.empty() ? "" : codec::CheckedToken(options.token);
  // The CLI reads ORRERY_TOKEN too, so a client's token easily ends up in the server's environment.
  // Once it is revoked, only its form tells that it came from the file.
  if (!path_.empty() && LooksGenerated(secret)) {
    WarnOfClientsToken();
  } else if (!secret.empty()) {
    admin_ = {HashOf(secret), std::make_shared<const Caller>(Caller::Admin("--token"))};
  }
  if (!players_.key_file.empty() && !players_.secret_file.empty())
    Fail(Reason::kInvalidValue, "give --player-key or --player-secret-file, not both");
  if (!takes_players() && !(players_.issuer.empty() && players_.audience.empty()))
    Fail(Reason::kInvalidValue,
         "--player-issuer and --player-audience need --player-key or --player-secret-file");
  Reload();
}

void Authenticator::WarnOfClientsToken() const {
  if (warn_)
    warn_(
        "--token or ORRERY_TOKEN holds a secret from a tokens file, so it has only the roles that "
        "the file gives it; unset it, or give it a secret of its own");
}

std::vector<SigningKey> Authenticator::ReadPlayerKeys() const {
  constexpr std::size_t kLeastSecretBytes = 32;
  if (!players_.key_file.empty()) return ReadPublicKeys(players_.key_file);
  if (players_.secret_file.empty()) return {};
  SigningKey secret = ReadSecret(players_.secret_file);
  if (secret.bytes.size() < kLeastSecretBytes && warn_)
    warn_(
        "the players' secret is so short that a player could work it out from a token; `openssl "
        "rand -hex 32` makes a good one");
  return {std::move(secret)};
}

void Authenticator::Reload() {
  std::vector<SigningKey> player_keys = ReadPlayerKeys();
  std::vector<Token> tokens = path_.empty() ? std::vector<Token>() : ReadTokens(path_);
  if (admin_.has_value() && std::ranges::count(tokens, admin_->hash, &Token::hash) > 0) {
    admin_.reset();
    WarnOfClientsToken();
  }
  if (admin_.has_value()) tokens.push_back(*admin_);
  if (tokens.empty() && wants_tokens() && warn_) {
    warn_(takes_players() ? "only players are let in, so nobody can set up a world; give --token "
                            "or --tokens-file too"
                          : "the tokens file " + path_ + " has no token, so every call is refused");
  }
  const internal::MutexLock lock(mutex_);
  tokens_ = std::move(tokens);
  player_keys_ = std::move(player_keys);
}

std::shared_ptr<const Caller> Authenticator::Identify(std::string_view header) const {
  if (!wants_tokens()) return anyone_;
  constexpr std::string_view kScheme = "Bearer ";
  if (!internal::EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) {
    Fail(Reason::kUnauthenticated,
         "this server needs a token: give --token or ORRERY_TOKEN, ClientOptions::token, or the "
         "header `authorization: Bearer TOKEN`");
  }
  const std::string_view secret = header.substr(kScheme.size());
  const TokenHash hash = HashOf(secret);
  std::shared_ptr<const Caller> caller;
  const internal::MutexLock lock(mutex_);
  for (const Token& token : tokens_) {
    if (CRYPTO_memcmp(token.hash.data(), hash.data(), hash.size()) == 0) caller = token.caller;
  }
  if (caller == nullptr && takes_players() && LooksLikeJwt(secret))
    return std::make_shared<const Caller>(
        VerifyPlayerToken(std::string(secret), player_keys_, players_));
  if (caller == nullptr)
    Fail(Reason::kUnauthenticated,
         "the server doesn't know this token: it is wrong, or was revoked");
  return caller;
}

}  // namespace orrery::server
