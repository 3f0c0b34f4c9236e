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

// The file may have several keys, bare or in certificates, so that a new key can be added before
// the old one is removed.
std::vector<SigningKey> ReadPublicKeys(const std::string& path);
SigningKey ReadPrivateKey(const std::string& path);

// If the secret is text, surrounding white space is ignored.
SigningKey ReadSecret(const std::string& path);

}  // namespace orrery::server
