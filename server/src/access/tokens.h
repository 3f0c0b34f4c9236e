// The tokens file. A line has a name, the SHA-256 of a secret, and grants:
//
//   viewer sha256:9f86d0… read write:sandbox

#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "access/caller.h"

namespace orrery::server {

using TokenHash = std::array<unsigned char, 32>;

struct Token {
  TokenHash hash;
  std::shared_ptr<const Caller> caller;
};

TokenHash HashOf(std::string_view secret);

// Whether it has the form of the secrets that AddToken makes.
bool LooksGenerated(std::string_view secret);

// An error names the line but never quotes it, since a secret may have been pasted there.
std::vector<Token> ReadTokens(const std::string& path);

// Adds a line to the file, which it makes if need be, and returns the new secret.
std::string AddToken(const std::string& path, const std::string& name,
                     const std::vector<std::string>& grants);

}  // namespace orrery::server
