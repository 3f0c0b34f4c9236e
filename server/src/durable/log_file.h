#pragma once

// A log file is a header, then frames. A frame has the records that shared one sync, and the next
// is written only after that, so a crash can tear none but the last.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

#include "durable/file_system.h"

namespace orrery::server {

inline constexpr std::uint64_t kLogHeaderBytes = 12;

// Creates an empty log file, which appears whole or not at all, and syncs the directory.
void CreateLog(FileSystem& files, const std::string& directory, const std::string& name);

// Adds a record's pieces to those of a frame's body. It moves from large pieces, and copies small
// ones.
void AddToFrame(std::span<std::string> record, std::vector<std::string>& body);

// Returns the frame's size. `sequence` is the number of the first record; a world's are numbered
// from 1.
std::uint64_t WriteFrame(File& file, std::uint64_t offset, std::uint64_t sequence,
                         std::vector<std::string> body);

struct LogEnd {
  std::uint64_t offset;      // After the last whole frame.
  std::uint64_t torn_bytes;  // The bytes after that offset.
  // The torn bytes are neither all zeros nor a truncated frame. A power cut can cause this, but so
  // can damage to commits that were acknowledged.
  bool garbled = false;
};

// Passes each record and its number to `take`, until it returns false. Damage, and any error from
// `take`, is kDataLoss with the path and the frame's offset.
LogEnd ReadLog(FileSystem& files, const std::string& path,
               absl::FunctionRef<bool(std::uint64_t, std::string_view)> take);

}  // namespace orrery::server
