#include "access/player_tokens.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <jwt.h>
#include <openssl/err.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "codec/credentials.h"
#include "durable/data_directory.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using Claim = google::protobuf::Value;
using Jwt = std::unique_ptr<jwt_t, decltype(&jwt_free)>;
using Seconds = std::chrono::duration<double>;

template <class... Parts>
[[noreturn]] void RefuseToken(const Parts&... parts) {
  internal::FailInPublic(Reason::kUnauthenticated, "the player's token ", parts...);
}

std::string Taken(char* allocated) {
  const std::unique_ptr<char, decltype(&std::free)> text(allocated, std::free);
  return text == nullptr ? "" : text.get();
}

const unsigned char* BytesOfKey(const SigningKey& key) {
  return reinterpret_cast<const unsigned char*>(key.bytes.data());
}

// Null if it is malformed, or if the key did not sign it. Without a key, the signature isn't
// checked.
Jwt DecodeJwt(const std::string& token, const SigningKey* key) {
  jwt_t* decoded = nullptr;
  const int error = key == nullptr ? jwt_decode(&decoded, token.c_str(), nullptr, 0)
                                   : jwt_decode(&decoded, token.c_str(), BytesOfKey(*key),
                                                static_cast<int>(key->bytes.size()));
  // A bad signature leaves errors in OpenSSL's queue, which would confuse TLS on this thread.
  ERR_clear_error();
  return {error == 0 ? decoded : nullptr, jwt_free};
}

// The library verifies by the algorithm that a token names, so it gets only the keys for that
// algorithm.
google::protobuf::Struct VerifiedClaims(const std::string& token,
                                        const std::vector<SigningKey>& keys) {
  const Jwt unverified =
      token.size() > codec::kMaxTokenBytes ? Jwt(nullptr, jwt_free) : DecodeJwt(token, nullptr);
  const char* named = unverified == nullptr ? nullptr : jwt_get_header(unverified.get(), "alg");
  const auto fits = [&](const SigningKey& key) {
    return named != nullptr && named == key.algorithm;
  };
  if (std::ranges::none_of(keys, fits))
    RefuseToken("is no JWT that is signed with ", keys.at(0).algorithm,
                ", as the server's key requires",
                unverified != nullptr ? ""
                                      : "; it may have a header typ other than JWT, or a claim "
                                        "with a NUL or with an integer beyond 63 bits");
  for (const SigningKey& key : keys) {
    const Jwt jwt = fits(key) ? DecodeJwt(token, &key) : Jwt(nullptr, jwt_free);
    if (jwt == nullptr || jwt_get_alg(jwt.get()) != jwt_str_alg(key.algorithm.c_str())) continue;
    if (!Taken(jwt_get_headers_json(jwt.get(), "crit")).empty())
      RefuseToken("has the header crit, and the server knows no extension");
    google::protobuf::Struct claims;
    if (!google::protobuf::util::JsonStringToMessage(Taken(jwt_get_grants_json(jwt.get(), nullptr)),
                                                     &claims)
             .ok())
      RefuseToken("has claims that are no JSON object");
    return claims;
  }
  RefuseToken("was not signed with the server's key");
}

const Claim& ClaimOf(const google::protobuf::Struct& claims, const char* name) {
  const auto found = claims.fields().find(name);
  return found == claims.fields().end() ? Claim::default_instance() : found->second;
}

// The claim may be a string, or a list of strings.
std::vector<std::string> StringsOf(const Claim& claim) {
  if (claim.kind_case() == Claim::kStringValue) return {claim.string_value()};
  std::vector<std::string> strings;
  for (const Claim& one : claim.list_value().values()) {
    if (one.kind_case() == Claim::kStringValue) strings.push_back(one.string_value());
  }
  return strings;
}

std::chrono::system_clock::time_point CheckedExpiry(const google::protobuf::Struct& claims) {
  constexpr double kYear2200 = 7'258'118'400;
  constexpr double kInMilliseconds = 1e12;  // As seconds, that would be the year 33658.
  // The login service's clock may be a little ahead.
  constexpr double kLeewaySeconds = 30;
  const double now = Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
  const Claim& expiry = ClaimOf(claims, "exp");
  const Claim& start = ClaimOf(claims, "nbf");
  if (expiry.kind_case() != Claim::kNumberValue || expiry.number_value() >= kInMilliseconds)
    RefuseToken("needs the claim exp, in seconds since 1970");
  if (expiry.number_value() <= now) RefuseToken("has expired");
  if (start.kind_case() != Claim::KIND_NOT_SET &&
      (start.kind_case() != Claim::kNumberValue || start.number_value() > now + kLeewaySeconds))
    RefuseToken("is not valid yet, by its claim nbf");
  return std::chrono::system_clock::time_point(std::chrono::ceil<std::chrono::milliseconds>(
      Seconds(std::min(expiry.number_value(), kYear2200))));
}

bool IsSubject(const std::string& text) {
  return !text.empty() && text.size() <= kMaxSubjectBytes && internal::IsUtf8(text);
}

}  // namespace

bool LooksLikeJwt(std::string_view token) { return std::ranges::count(token, '.') == 2; }

Caller VerifyPlayerToken(const std::string& token, const std::vector<SigningKey>& keys,
                         const PlayerOptions& options) {
  const google::protobuf::Struct claims = VerifiedClaims(token, keys);
  Player player{ClaimOf(claims, "sub").string_value(), StringsOf(ClaimOf(claims, "worlds")),
                CheckedExpiry(claims)};
  if (!options.issuer.empty() && ClaimOf(claims, "iss").string_value() != options.issuer)
    RefuseToken("is from another issuer (iss) than the server's --player-issuer");
  if (!options.audience.empty() &&
      std::ranges::count(StringsOf(ClaimOf(claims, "aud")), options.audience) == 0)
    RefuseToken("is for another audience (aud) than the server's --player-audience");
  if (!IsSubject(player.subject))
    RefuseToken("needs the claim sub, a string of 1 to ", kMaxSubjectBytes,
                " bytes that names the player");
  return Caller(std::move(player));
}

std::string MintPlayerToken(const std::string& subject, const std::vector<std::string>& worlds,
                            std::chrono::milliseconds validity, const SigningKey& key,
                            const PlayerOptions& options) {
  if (!IsSubject(subject))
    internal::Fail(Reason::kInvalidValue, "a player's name has 1 to ", kMaxSubjectBytes,
                   " bytes of UTF-8");
  google::protobuf::Struct claims;
  auto& fields = *claims.mutable_fields();
  fields["sub"].set_string_value(subject);
  for (const std::string& world : worlds) {
    CheckWorldName(world);
    fields["worlds"].mutable_list_value()->add_values()->set_string_value(world);
  }
  if (!options.issuer.empty()) fields["iss"].set_string_value(options.issuer);
  if (!options.audience.empty()) fields["aud"].set_string_value(options.audience);
  const auto expiry = std::chrono::ceil<std::chrono::seconds>(
      Seconds(std::chrono::system_clock::now().time_since_epoch()) + validity);

  jwt_t* made = nullptr;
  if (jwt_new(&made) != 0) throw std::bad_alloc();
  const Jwt jwt(made, jwt_free);
  std::string json;
  const bool filled = google::protobuf::util::MessageToJsonString(claims, &json).ok() &&
                      jwt_add_grants_json(made, json.c_str()) == 0 &&
                      jwt_add_grant_int(made, "exp", expiry.count()) == 0 &&
                      jwt_set_alg(made, jwt_str_alg(key.algorithm.c_str()), BytesOfKey(key),
                                  static_cast<int>(key.bytes.size())) == 0;
  std::string token = filled ? Taken(jwt_encode_str(made)) : "";
  if (token.empty())
    internal::Fail(Reason::kInvalidValue, "can't sign a token with that key and these claims");
  return token;
}

}  // namespace orrery::server
