#pragma once

// The framing of a snapshot: a header, then compressed blocks, then an empty block. Each block's
// checksum is seeded with the previous checksum, so a changed, lost, repeated or moved block is
// detected.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "orrery/internal/snapshot.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace orrery::internal {

inline constexpr std::size_t kBlockBytes = 1 << 20;

class BlockWriter {
 public:
  BlockWriter(ByteSink sink, std::uint32_t version);

  // Writes as many full blocks as `bytes` holds, and removes them from its front.
  void Write(std::string& bytes, double done);
  void Finish(std::string_view rest);

 private:
  void WriteBlock(std::string_view raw, double done);

  ByteSink sink_;
  std::shared_ptr<ZSTD_CCtx_s> context_;
  std::string block_;
  std::uint64_t checksum_ = 0;
};

class BlockReader {
 public:
  explicit BlockReader(ByteSource source);

  // The next block's bytes, valid until the next call. Empty at the end.
  std::string_view Next();

  // The format's version, which is known once a block has been read.
  std::uint32_t version() const { return version_; }
  // Where the latest block begins.
  std::uint64_t offset() const { return offset_; }

  // Fails unless the source ends here.
  void ExpectNoMore();

 private:
  void Read(std::string& into, std::size_t size);

  ByteSource source_;
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::string block_;
  std::string raw_;
  std::uint64_t checksum_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t consumed_ = 0;
  std::uint32_t version_ = 0;
  bool ended_ = false;
};

// Checks a snapshot's first bytes, however few there are. Returns the format's version.
std::uint32_t CheckHeader(std::string_view start);

}  // namespace orrery::internal
