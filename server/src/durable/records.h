#pragma once

// What a log's records and a checkpoint's notes say. The log has the commands that succeeded, not
// their effects; each ends with a digest of its outcome, so a replay that goes another way is
// noticed.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "durable/image.h"
#include "orrery/internal/replay.h"

namespace orrery::server {

// These two are made before the write, and Seal finishes them after it.
std::string BatchRecord(const Attempt& attempt, const internal::Program& program);
std::string TickRecord(const Attempt& attempt, double dt);
// Adds the rows that a repeat should get, unless there are more than this or no memory for them.
// `outcome` is null if it was lost after the commit.
inline constexpr std::size_t kMaxLoggedReplyBytes = 64 << 10;
void Seal(std::string& record, const Attempt& attempt, const World& world,
          const Outcome* outcome) noexcept;

// What internal::DigestContents gave after the record before.
std::string ContentsRecord(internal::ContentSlice slice, std::uint64_t digest);

// A repeat of a write that failed must fail too, since later writes of its pipeline may have been
// applied.
std::string FailureRecord(const Attempt& attempt, const absl::Status& failure);

// The image's epoch, pace and `relaxed`.
std::string SettingsRecord(const Image& image);

// What a replayed record has shown about the world's values.
enum class Values { kUnchecked, kSame, kDifferent };

// Fails with kDataLoss if the record is malformed, fails, or has another outcome.
Values Replay(std::string_view record, Image& image);

// The part of an image that a snapshot of its world lacks. Making one is quick.
struct Notes {
  Notes(const Image& image, std::uint64_t sequence);

  std::vector<std::string> Encode() const;

  std::uint64_t sequence;  // Of the last record that the world includes.
  std::string settings;
  RequestWindow::Contents window;
};

// Takes one of the notes. The first of them also gives the sequence.
void ReadNote(std::string_view note, Image& image, std::optional<std::uint64_t>& sequence);

// A remembered write, and back.
std::string EncodeRequest(const RequestWindow::Request& request);
RequestWindow::Request DecodeRequest(std::string_view bytes);

}  // namespace orrery::server
