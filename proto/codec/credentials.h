// What both ends need to know of tokens and certificates.

#pragma once

#include <string>
#include <string_view>

namespace orrery::codec {

// A JWT may have many claims.
inline constexpr std::size_t kMaxTokenBytes = 16 << 10;

inline constexpr char kTokenHeader[] = "authorization";
// The cluster that a client means to reach, and a node's proof that it is one of that.
inline constexpr char kClusterHeader[] = "orrery-cluster";
inline constexpr char kProofHeader[] = "orrery-node-proof";

// Without the white space around it. Fails, without quoting it, unless a header can carry it.
std::string CheckedToken(std::string_view token);

// A whole file. `what` it is goes into errors, as in "the tokens file".
std::string ReadCredentials(const std::string& path, std::string_view what);

// The same for files in PEM, which fail for what gRPC would only log. An empty path gives nothing.
std::string ReadCertificates(const std::string& path);
std::string ReadKeyOf(const std::string& certificates, const std::string& path);

bool HasExpired(const std::string& certificates);

}  // namespace orrery::codec
