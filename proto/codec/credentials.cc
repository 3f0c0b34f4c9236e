#include "codec/credentials.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "absl/strings/ascii.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::codec {

using internal::Fail;
using internal::Printable;

std::string CheckedToken(std::string_view token) {
  constexpr std::size_t kMaxTokenBytes = 1024;
  std::string bare(token);
  absl::StripAsciiWhitespace(&bare);
  if (bare.empty() || bare.size() > kMaxTokenBytes ||
      !std::all_of(bare.begin(), bare.end(), absl::ascii_isgraph)) {
    Fail(Reason::kInvalidValue, "a token must be 1 to ", kMaxTokenBytes,
         " ASCII letters, digits and signs, without spaces");
  }
  return bare;
}

std::string ReadCredentials(const std::string& path, std::string_view what) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> part{}; file && text.size() <= kMaxBytes;) {
    file.read(part.data(), part.size());
    text.append(part.data(), file.gcount());
  }
  if (!file.eof()) {
    Fail(Reason::kInvalidValue, "can't read ", what, " ", Printable(path), ": ",
         file ? "it is larger than 16 MiB" : std::strerror(errno));
  }
  return text;
}

std::string ReadPem(const std::string& path, std::string_view what) {
  if (path.empty()) return "";
  std::string text = ReadCredentials(path, what);
  if (text.find("-----BEGIN ") == std::string::npos) {
    Fail(Reason::kInvalidValue, what, " ", Printable(path),
         " is not in PEM: it has no line that starts with -----BEGIN");
  }
  return text;
}

}  // namespace orrery::codec
