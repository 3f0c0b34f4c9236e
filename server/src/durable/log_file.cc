#include "durable/log_file.h"

#include <cstddef>
#include <cstring>
#include <optional>

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using internal::Checksum;
using internal::Fail;

constexpr std::string_view kMagic = "ORRERYL\n";

struct FrameHeader {
  std::uint64_t bytes;  // Of the body.
  std::uint64_t sequence;
  std::uint64_t body_checksum;
  std::uint64_t checksum;  // Of the three above, seeded with the frame's offset.

  std::uint64_t ChecksumAt(std::uint64_t offset) const {
    return Checksum({reinterpret_cast<const char*>(this), offsetof(FrameHeader, checksum)}, offset);
  }
};

// Null unless `bytes`, which lie at `offset`, begin with a valid header.
std::optional<FrameHeader> HeaderIn(std::string_view bytes, std::uint64_t offset) {
  if (bytes.size() < sizeof(FrameHeader)) return std::nullopt;
  FrameHeader header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  return header.checksum == header.ChecksumAt(offset) ? std::optional(header) : std::nullopt;
}

class LogReader {
 public:
  explicit LogReader(File& file) : file_(file), size_(file.Size()) {}

  std::uint64_t offset() const { return offset_; }

  LogEnd Run(absl::FunctionRef<bool(std::uint64_t, std::string_view)> take) {
    const std::string_view start = BytesAt(0, kLogHeaderBytes);
    if (start.size() < kLogHeaderBytes || !start.starts_with(kMagic))
      Fail(Reason::kDataLoss, "it doesn't begin as a log does");
    internal::CheckFormatVersion(
        internal::Decoder(start.substr(kMagic.size())).Fixed<std::uint32_t>());
    for (offset_ = kLogHeaderBytes; offset_ < size_;) {
      const std::optional<FrameHeader> header =
          HeaderIn(BytesAt(offset_, sizeof(FrameHeader)), offset_);
      if (!header.has_value()) {
        if (AFrameFollows()) Fail(Reason::kDataLoss, "a frame's header is wrong");
        return {offset_, size_ - offset_,
                size_ - offset_ >= sizeof(FrameHeader) && !ZerosFrom(offset_)};
      }
      const std::uint64_t begin = offset_ + sizeof(FrameHeader);
      if (header->bytes > size_ - begin) break;
      const std::string_view body = BytesAt(begin, header->bytes);
      if (Checksum(body) != header->body_checksum) {
        if (AFrameFollows() || !ZerosFrom(begin + header->bytes))
          Fail(Reason::kDataLoss, "a frame's checksum is wrong");
        return {offset_, size_ - offset_, true};
      }
      std::uint64_t sequence = header->sequence;
      for (internal::Decoder records(body); !records.AtEnd();) {
        if (!take(sequence++, records.TextView())) return {offset_, 0};
      }
      offset_ = begin + header->bytes;
    }
    return {offset_, size_ - offset_};
  }

 private:
  static constexpr std::size_t kReadAhead = 1 << 20;

  // Returns fewer bytes at the end of the file. The view is valid until the next call.
  std::string_view BytesAt(std::uint64_t offset, std::uint64_t count) {
    if (offset < buffered_from_ || offset + count > buffered_from_ + buffer_.size()) {
      buffer_.resize(std::min(std::max<std::uint64_t>(count, kReadAhead), size_ - offset));
      buffer_.resize(file_.Read(buffered_from_ = offset, buffer_));
    }
    return std::string_view(buffer_).substr(offset - buffered_from_, count);
  }

  // If a valid frame follows, the frame at offset_ had been synced, so it is damaged and not just
  // torn.
  bool AFrameFollows() {
    for (std::uint64_t at = offset_ + 1; at + sizeof(FrameHeader) <= size_; ++at) {
      if (HeaderIn(BytesAt(at, sizeof(FrameHeader)), at).has_value()) return true;
    }
    return false;
  }

  bool ZerosFrom(std::uint64_t at) {
    for (; at < size_; at += kReadAhead) {
      if (BytesAt(at, kReadAhead).find_first_not_of('\0') != std::string_view::npos) return false;
    }
    return true;
  }

  File& file_;
  const std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::string buffer_;
  std::uint64_t buffered_from_ = 0;
};

}  // namespace

void CreateLog(FileSystem& files, const std::string& directory, const std::string& name) {
  internal::Encoder header{std::string(kMagic)};
  header.Fixed(internal::kFormatVersion);
  const std::string path = internal::Cat(directory, "/", name);
  WriteFile(files, path + ".tmp", header.bytes);
  files.Rename(path + ".tmp", path);
  files.SyncDirectory(directory);
}

void AddToFrame(std::span<std::string> record, std::vector<std::string>& body) {
  constexpr std::size_t kPieceBytes = 32 << 10;
  const auto add = [&](std::string& piece) {
    if (piece.size() >= kPieceBytes / 2) return body.push_back(std::move(piece));
    if (body.empty() || body.back().size() + piece.size() > kPieceBytes) body.emplace_back();
    body.back() += piece;
  };
  std::size_t bytes = 0;
  for (const std::string& piece : record) bytes += piece.size();
  internal::Encoder length;
  length.Number(bytes);
  add(length.bytes);
  for (std::string& piece : record) add(piece);
}

std::uint64_t WriteFrame(File& file, std::uint64_t offset, std::uint64_t sequence,
                         std::vector<std::string> body) {
  constexpr std::size_t kWorthOwnWrite = 1 << 20;
  FrameHeader header{0, sequence, internal::Checksum(body), 0};
  for (const std::string& piece : body) header.bytes += piece.size();
  header.checksum = header.ChecksumAt(offset);
  internal::Encoder joined;
  joined.bytes.reserve(sizeof(header) + std::min<std::size_t>(header.bytes, kWorthOwnWrite));
  joined.Fixed(header);
  const auto write = [&](std::string_view bytes) {
    if (!bytes.empty()) file.Write(offset, bytes);
    offset += bytes.size();
  };
  for (const std::string& piece : body) {
    if (piece.size() < kWorthOwnWrite) {
      joined.bytes += piece;
      continue;
    }
    write(std::exchange(joined.bytes, {}));
    write(piece);
  }
  write(joined.bytes);
  return sizeof(header) + header.bytes;
}

LogEnd ReadLog(FileSystem& files, const std::string& path,
               absl::FunctionRef<bool(std::uint64_t, std::string_view)> take) {
  const std::unique_ptr<File> file = files.Open(path, FileSystem::Mode::kRead);
  LogReader reader(*file);
  const absl::StatusOr<LogEnd> end = internal::Catch([&] { return reader.Run(take); });
  internal::CheckInterrupt();
  const Reason reason = ReasonOf(end.status());
  if (end.ok() || reason == Reason::kStorageFailed || reason == Reason::kOutOfMemory)
    return OrThrow(end);
  if (reason == Reason::kUnsupportedFormat)
    Fail(reason, "can't read ", internal::Printable(path), ": ", end.status().message());
  Fail(Reason::kDataLoss, internal::Printable(path), " is damaged at offset ", reader.offset(),
       ": ", end.status().message());
}

}  // namespace orrery::server
