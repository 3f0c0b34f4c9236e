// The keys of players' tokens, read from files. These fail by throwing, and never quote a file.

#pragma once

#include <string>
#include <vector>

namespace orrery::server {

// The key alone decides the algorithm, whatever a token says.
struct SigningKey {
  std::string algorithm;  // As a JWT names it.
  std::string bytes;      // A secret, or a key in PEM.
};

// The file may have several, bare or in certificates, so that a new one can come before the old one
// goes.
std::vector<SigningKey> ReadPublicKeys(const std::string& path);
SigningKey ReadPrivateKey(const std::string& path);

// White space around one that is text doesn't count.
SigningKey ReadSecret(const std::string& path);

}  // namespace orrery::server
