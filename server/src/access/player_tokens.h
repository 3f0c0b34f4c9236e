// Players' tokens: JWTs that a game's own login service has signed.

#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "access/caller.h"
#include "access/signing_keys.h"
#include "orrery/server.h"

namespace orrery::server {

inline constexpr std::size_t kMaxSubjectBytes = 256;

// Whether the token has the three parts of a JWT.
bool LooksLikeJwt(std::string_view token);

// Fails with kUnauthenticated, and says why, unless one of the keys signed it and its claims hold.
Caller VerifyPlayerToken(const std::string& token, const std::vector<SigningKey>& keys,
                         const PlayerOptions& options);

// The token gets the issuer and the audience from `options`.
std::string MintPlayerToken(const std::string& subject, const std::vector<std::string>& worlds,
                            std::chrono::milliseconds validity, const SigningKey& key,
                            const PlayerOptions& options);

}  // namespace orrery::server
