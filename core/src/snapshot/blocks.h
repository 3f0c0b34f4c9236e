#pragma once

// The outside of a snapshot: a header, then compressed blocks, then an empty one. Each block's
// checksum is seeded with the one before, so none can be changed, lost, repeated or moved unseen.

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

  // Takes the whole blocks off the front of `bytes`.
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

  // The next block's bytes, which last until the next call. Empty at the end.
  std::string_view Next();

  // Of the format. It is known once a block has been read.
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

// For the first bytes, however many there are. Gives the format's version.
std::uint32_t CheckHeader(std::string_view start);

}  // namespace orrery::internal
