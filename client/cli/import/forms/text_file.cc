#include "import/forms/text_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using namespace std::string_view_literals;
using internal::Fail;

std::string ReadBytes(const std::string& path) {
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) Fail(Reason::kStorageFailed, std::strerror(errno));
  const absl::Cleanup closer = [file] { close(file); };
  std::string bytes;
  if (struct stat status{}; fstat(file, &status) == 0) bytes.reserve(status.st_size);
  std::array<char, 1 << 16> part;
  for (ssize_t size = 0; (size = read(file, part.data(), part.size())) != 0;
       bytes.append(part.data(), size)) {
    if (size < 0) Fail(Reason::kStorageFailed, std::strerror(errno));
  }
  return bytes;
}

void ExpectText(std::string_view bytes) {
  for (const auto& [start, what] :
       {std::pair("PK\3\4"sv, "a workbook or a zip file; save the sheet as CSV"),
        {"\xD0\xCF\x11\xE0"sv, "an Excel workbook; save the sheet as CSV"},
        {"\x1F\x8B"sv, "compressed; pipe it through zcat"},
        {"ORRERYW\n"sv, "a backup; use orrery restore"}}) {
    if (bytes.starts_with(start)) Fail(Reason::kInvalidValue, "it is ", what);
  }
}

// Empty for UTF-8.
std::string Detect(std::string_view bytes, Notes& notes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0))
    return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  if (internal::IsUtf8(bytes)) return "";
  std::size_t first_stray = bytes.size();
  std::size_t strays = 0;
  std::size_t characters = 0;
  for (std::size_t at = 0, length = 0; at < bytes.size(); at += std::max<std::size_t>(length, 1)) {
    length = internal::CharacterLength(bytes.substr(at));
    if (length == 0 && strays++ == 0) first_stray = at;
    if (length > 1) ++characters;
  }
  // A few pairs of Windows-1252 happen to be UTF-8, but hardly any.
  if (characters * 50 > strays) {
    Fail(Reason::kInvalidValue, "line ", LineAt(bytes, first_stray),
         " is not UTF-8, though other text in it is; mend that, or name the file's encoding with "
         "--encoding");
  }
  notes.emplace_back(
      "the file is not UTF-8, so it was read as Windows-1252; --encoding names another");
  return "WINDOWS-1252";
}

std::string Convert(std::string bytes, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    Fail(Reason::kInvalidValue, "no encoding named ", Shown(encoding), "; iconv --list has them");
  const absl::Cleanup closer = [converter] { iconv_close(converter); };
  std::string text;
  char* in = bytes.data();
  for (std::size_t left = bytes.size(); left > 0;) {
    std::array<char, 1 << 16> part;
    char* out = part.data();
    std::size_t room = part.size();
    const bool stuck =
        iconv(converter, &in, &left, &out, &room) == static_cast<std::size_t>(-1) && errno != E2BIG;
    text.append(part.data(), out);
    if (stuck)
      Fail(Reason::kInvalidValue, "line ", LineAt(text, text.size()), " is not ", encoding,
           "; name the file's encoding with --encoding");
  }
  return text;
}

}  // namespace

std::string ReadTextFile(const std::string& path, std::string encoding, Notes& notes) {
  std::string text = ReadBytes(path);
  ExpectText(text);
  if (encoding.empty()) encoding = Detect(text, notes);
  if (!encoding.empty()) text = Convert(std::move(text), encoding);
  while (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::uint64_t LineAt(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  std::uint64_t line = 1;
  for (std::size_t at = 0; (at = before.find('\n', at)) != std::string_view::npos; ++at) ++line;
  for (std::size_t at = 0; (at = before.find('\r', at)) != std::string_view::npos; ++at)
    line += text.substr(at, 2) == "\r\n" ? 0 : 1;
  return line;
}

}  // namespace orrery::cli
