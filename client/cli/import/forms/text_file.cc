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

constexpr const char* kChanged = "it changed while it was being read; try again once it is whole";

[[noreturn]] void FailWithErrno() { Fail(Reason::kStorageFailed, std::strerror(errno)); }

std::string ReadToEnd(int file) {
  std::string bytes;
  std::array<char, 1 << 16> part;
  for (ssize_t size = 0; (size = read(file, part.data(), part.size())) != 0;
       bytes.append(part.data(), size)) {
    if (size < 0) FailWithErrno();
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

// Empty unless the first bytes are those of UTF-16 or UTF-32.
std::string WideEncodingOf(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0))
    return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  return "";
}

// Guesses the encoding of text that is not valid UTF-8.
std::string NarrowEncodingOf(std::string_view bytes, Notes& notes) {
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
  // The last call has no input, and flushes a character that was waiting for an accent.
  bool ends = false;
  for (std::size_t left = bytes.size(); !ends;) {
    ends = left == 0;
    std::array<char, 1 << 16> part;
    char* out = part.data();
    std::size_t room = part.size();
    const bool stuck = iconv(converter, ends ? nullptr : &in, &left, &out, &room) ==
                           static_cast<std::size_t>(-1) &&
                       errno != E2BIG;
    text.append(part.data(), out);
    if (stuck)
      Fail(Reason::kInvalidValue, "line ", LineAt(text, text.size()), " is not ", encoding,
           "; name the file's encoding with --encoding");
  }
  return text;
}

}  // namespace

TextFile::Descriptor::~Descriptor() { close(number); }

TextFile::TextFile(const std::string& path, const std::string& encoding, Notes& notes)
    : file_{path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)} {
  if (file_.number < 0 || fstat(file_.number, &opened_) != 0) FailWithErrno();
  if (S_ISREG(opened_.st_mode) && opened_.st_size > 0) {
    end_ = opened_.st_size;
    begin_ = std::min<std::uint64_t>(lseek(file_.number, 0, SEEK_CUR), end_);
  } else {
    Hold(ReadToEnd(file_.number));
  }
  const std::string start = Read(0, 8);
  ExpectText(start);
  const std::string known = encoding.empty() ? WideEncodingOf(start) : encoding;
  if (!known.empty() || !IsUtf8()) {
    std::string bytes = Read(0, size());
    const std::string from = known.empty() ? NarrowEncodingOf(bytes, notes) : known;
    Hold(Convert(std::move(bytes), from));
  }
  while (Read(0, 3) == "\xEF\xBB\xBF") begin_ += 3;
}

void TextFile::Hold(std::string text) {
  held_ = true;
  text_ = std::move(text);
  begin_ = 0;
  end_ = text_.size();
}

bool TextFile::IsUtf8() const {
  constexpr std::size_t kStepBytes = 1 << 18;
  constexpr std::size_t kLongestTail = 3;
  for (std::uint64_t at = 0; at < size();) {
    const std::string bytes = Read(at, kStepBytes + kLongestTail);
    std::size_t end = std::min(kStepBytes, bytes.size());
    while (end < bytes.size() && (bytes[end] & 0xC0) == 0x80) ++end;
    if (!internal::IsUtf8({bytes.data(), end})) return false;
    at += end;
  }
  return true;
}

std::string TextFile::Read(std::uint64_t offset, std::uint64_t bytes) const {
  bytes = std::min(bytes, size() - offset);
  if (held_) return text_.substr(begin_ + offset, bytes);
  std::string text(bytes, '\0');
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t more = pread(file_.number, &text[done], text.size() - done,
                               static_cast<off_t>(begin_ + offset + done));
    if (more < 0) FailWithErrno();
    if (more == 0) Fail(Reason::kConflict, kChanged);
    done += more;
  }
  return text;
}

void TextFile::ExpectUnchanged() const {
  struct stat now {};
  if (held_) return;
  if (fstat(file_.number, &now) != 0) FailWithErrno();
  if (now.st_size != opened_.st_size || now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec)
    Fail(Reason::kConflict, kChanged);
}

std::size_t SkipLines(std::string_view text, std::size_t at, std::uint64_t count) {
  for (; count > 0 && at < text.size(); --count) {
    at = std::min(text.find_first_of("\r\n", at), text.size() - 1);
    at += text.substr(at, 2) == "\r\n" ? 2 : 1;
  }
  return at;
}

std::string Shown(std::string_view text) { return "'" + internal::Excerpt(text, 60) + "'"; }

std::uint64_t LineAt(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  std::uint64_t line = 1;
  for (std::size_t at = 0; (at = before.find('\n', at)) != std::string_view::npos; ++at) ++line;
  for (std::size_t at = 0; (at = before.find('\r', at)) != std::string_view::npos; ++at)
    line += text.substr(at, 2) == "\r\n" ? 0 : 1;
  return line;
}

}  // namespace orrery::cli
