#include "snapshot/blocks.h"

#include <zstd.h>

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

constexpr std::string_view kMagic = "ORRERYW\n";
constexpr std::size_t kHeaderBytes = 12;
constexpr int kLevel = 1;

struct Sizes {
  std::uint32_t stored;
  std::uint32_t raw;
};

std::string Header(std::uint32_t version) {
  Encoder header{std::string(kMagic)};
  header.Fixed(version);
  return header.bytes;
}

}  // namespace

std::uint32_t CheckHeader(std::string_view start) {
  if (!start.starts_with(kMagic) || start.size() < kHeaderBytes) {
    Fail(Reason::kDataLoss,
         start.empty() ? "it is empty" : "it doesn't begin as a saved Orrery world does");
  }
  const auto version = Decoder(start.substr(kMagic.size())).Fixed<std::uint32_t>();
  CheckFormatVersion(version);
  return version;
}

BlockWriter::BlockWriter(ByteSink sink, std::uint32_t version)
    : sink_(sink),
      context_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      checksum_(Checksum(Header(version))) {
  if (context_ == nullptr) throw std::bad_alloc();
  sink_(Header(version), 0);
}

void BlockWriter::Write(std::string& bytes, double done) {
  std::size_t taken = 0;
  for (; bytes.size() - taken >= kBlockBytes; taken += kBlockBytes) {
    WriteBlock(std::string_view(bytes).substr(taken, kBlockBytes), done);
  }
  bytes.erase(0, taken);
}

void BlockWriter::Finish(std::string_view rest) {
  if (!rest.empty()) WriteBlock(rest, 1);
  WriteBlock("", 1);
}

void BlockWriter::WriteBlock(std::string_view raw, double done) {
  block_.resize(sizeof(Sizes) + ZSTD_compressBound(raw.size()));
  const std::size_t stored =
      raw.empty()
          ? 0
          : ZSTD_compressCCtx(context_.get(), block_.data() + sizeof(Sizes),
                              block_.size() - sizeof(Sizes), raw.data(), raw.size(), kLevel);
  if (ZSTD_isError(stored) != 0) throw std::bad_alloc();
  const Sizes sizes{static_cast<std::uint32_t>(stored), static_cast<std::uint32_t>(raw.size())};
  std::memcpy(block_.data(), &sizes, sizeof(sizes));
  block_.resize(sizeof(Sizes) + stored);
  checksum_ = Checksum(block_, checksum_);
  block_.append(reinterpret_cast<const char*>(&checksum_), sizeof(checksum_));
  sink_(block_, done);
}

BlockReader::BlockReader(ByteSource source)
    : source_(source), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
}

void BlockReader::Read(std::string& into, std::size_t size) {
  into.resize(into.size() + size);
  const std::size_t got = source_(std::span(into).last(size));
  consumed_ += got;
  if (got < size) Fail(Reason::kDataLoss, "it is cut short, at ", consumed_, " bytes");
}

std::string_view BlockReader::Next() {
  if (ended_) return {};
  if (consumed_ == 0) {
    block_.resize(kHeaderBytes);
    block_.resize(consumed_ = source_(block_));
    version_ = CheckHeader(block_);
    checksum_ = Checksum(block_);
  }
  offset_ = consumed_;
  block_.clear();
  Read(block_, sizeof(Sizes));
  const auto sizes = Decoder(block_).Fixed<Sizes>();
  if (sizes.raw > kBlockBytes || sizes.stored > ZSTD_compressBound(kBlockBytes) ||
      (sizes.raw == 0) != (sizes.stored == 0)) {
    Fail(Reason::kDataLoss, "a block has an impossible size");
  }
  Read(block_, sizes.stored + sizeof(checksum_));
  const std::string_view checked = std::string_view(block_).substr(0, sizeof(Sizes) + sizes.stored);
  checksum_ = Checksum(checked, checksum_);
  if (Decoder(std::string_view(block_).substr(checked.size())).Fixed<std::uint64_t>() !=
      checksum_) {
    Fail(Reason::kDataLoss, "a block's checksum is wrong");
  }
  ended_ = sizes.raw == 0;
  raw_.resize(sizes.raw);
  if (!ended_ && ZSTD_decompressDCtx(context_.get(), raw_.data(), raw_.size(),
                                     checked.data() + sizeof(Sizes), sizes.stored) != sizes.raw) {
    Fail(Reason::kDataLoss, "a block can't be decompressed");
  }
  return raw_;
}

void BlockReader::ExpectNoMore() {
  offset_ = consumed_;
  char extra = 0;
  if (source_({&extra, 1}) > 0) Fail(Reason::kDataLoss, "more follows the end of the world");
}

}  // namespace orrery::internal
