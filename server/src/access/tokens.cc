#include "access/tokens.h"

#include <fcntl.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

#include "codec/credentials.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using internal::Cat;
using internal::Fail;
using internal::Printable;

constexpr std::string_view kHashPrefix = "sha256:";
constexpr std::string_view kSecretPrefix = "orr_";
constexpr char kWhat[] = "the tokens file";
constexpr char kNameRule[] = "a token's name has 1 to 64 letters, digits, '_', '-', '.' and '@'";
constexpr char kGrantRule[] = "read, write or admin, alone or with worlds, as in write:arena,lobby";

bool IsName(std::string_view name) {
  return !name.empty() && name.size() <= 64 && std::all_of(name.begin(), name.end(), [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-.@").find(c) != std::string_view::npos;
  });
}

std::optional<TokenHash> ParseHash(std::string_view word) {
  TokenHash hash;
  if (!word.starts_with(kHashPrefix) || word.size() != kHashPrefix.size() + 2 * hash.size())
    return std::nullopt;
  const char* digits = word.data() + kHashPrefix.size();
  for (unsigned char& byte : hash) {
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    digits += 2;
  }
  return hash;
}

std::string HexOf(const TokenHash& bytes) {
  return internal::ToHex({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::vector<Token> Parse(std::string text, const std::string& path) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::vector<Token> tokens;
  std::set<std::string> names;
  std::set<TokenHash> hashes;
  std::size_t number = 0;
  const auto refuse = [&](const std::string& why) {
    Fail(Reason::kInvalidValue, kWhat, " ", Printable(path), ", line ", number, ": ", why);
  };
  for (const auto line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty()) continue;
    const std::optional<TokenHash> hash = words.size() < 3 ? std::nullopt : ParseHash(words[1]);
    if (!hash.has_value())
      refuse("it is not NAME sha256:HASH GRANT...; `orreryd token` writes such lines");
    if (!IsName(words[0])) refuse(kNameRule);
    if (!names.insert(words[0]).second) refuse("an earlier line has the same name");
    if (!hashes.insert(*hash).second) refuse("an earlier line has the same hash");
    Caller caller(words[0]);
    for (std::size_t i = 2; i < words.size(); ++i) {
      if (!caller.Grant(words[i])) refuse(Cat("word ", i + 1, " is not ", kGrantRule));
    }
    tokens.push_back({*hash, std::make_shared<const Caller>(std::move(caller))});
  }
  return tokens;
}

}  // namespace

TokenHash HashOf(std::string_view secret) {
  TokenHash hash;
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), hash.data());
  return hash;
}

bool LooksGenerated(std::string_view secret) {
  return secret.starts_with(kSecretPrefix) &&
         secret.size() == kSecretPrefix.size() + 2 * sizeof(TokenHash);
}

std::vector<Token> ReadTokens(const std::string& path) {
  return Parse(codec::ReadCredentials(path, kWhat), path);
}

std::string AddToken(const std::string& path, const std::string& name,
                     const std::vector<std::string>& grants) {
  if (!IsName(name)) Fail(Reason::kInvalidValue, kNameRule);
  for (const std::string& grant : grants) {
    if (!Caller(name).Grant(grant))
      Fail(Reason::kInvalidValue, "'", internal::Excerpt(grant), "' is not ", kGrantRule);
  }
  const auto refuse = [&] {
    Fail(Reason::kStorageFailed, "can't write ", kWhat, " ", Printable(path), ": ",
         std::strerror(errno));
  };
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) refuse();
  const absl::Cleanup closer = [file] { close(file); };
  if (flock(file, LOCK_EX) != 0) refuse();
  const std::string old = codec::ReadCredentials(path, kWhat);
  for (const Token& token : Parse(old, path)) {
    if (token.caller->name() != name) continue;
    Fail(Reason::kAlreadyExists, Printable(path), " already has a token named ", name,
         "; delete its line to replace it");
  }

  TokenHash random;
  if (RAND_bytes(random.data(), random.size()) != 1)
    Fail(Reason::kInternal, "the system gave no random bytes");
  std::string secret = Cat(kSecretPrefix, HexOf(random));
  const std::string line =
      Cat(old.empty() || old.ends_with('\n') ? "" : "\n", name, " ", kHashPrefix,
          HexOf(HashOf(secret)), " ", absl::StrJoin(grants, " "), "\n");
  errno = ENOSPC;  // What a short write means.
  if (write(file, line.data(), line.size()) != std::ssize(line) || fsync(file) != 0) {
    const int cause = errno;
    [[maybe_unused]] const int cut = ftruncate(file, std::ssize(old));
    errno = cause;
    refuse();
  }
  return secret;
}

}  // namespace orrery::server
