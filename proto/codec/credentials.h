// What both ends need to know of tokens and certificates.

#pragma once

#include <string>
#include <string_view>

namespace orrery::codec {

// A JWT may have many claims.
inline constexpr std::size_t kMaxTokenBytes = 16 << 10;

inline constexpr char kTokenHeader[] = "authorization";
// Headers for the cluster that a client intends to reach, and for a node's proof of membership.
inline constexpr char kClusterHeader[] = "orrery-cluster";
inline constexpr char kProofHeader[] = "orrery-node-proof";

// Returns the token without surrounding white space. Fails if a header can't carry it; the error
// never quotes the token.
std::string CheckedToken(std::string_view token);

// Reads a whole file. `what` names the file in errors, as in "the tokens file".
std::string ReadCredentials(const std::string& path, std::string_view what);

// These read PEM files, and fail on problems that gRPC would only log. An empty path returns an
// empty string.
std::string ReadCertificates(const std::string& path);
std::string ReadKeyOf(const std::string& certificates, const std::string& path);

bool HasExpired(const std::string& certificates);

}  // namespace orrery::codec
