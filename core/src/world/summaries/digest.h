#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace orrery::internal {

// XXH3 of all the bytes that it is given, however they are split between calls.
class Digest {
 public:
  Digest() { XXH3_64bits_reset(&state_); }

  void Add(const void* data, std::size_t bytes) {
    // Small pieces are gathered first, since each update has a fixed cost.
    if (pending_.size() + bytes > kGathered) Drain();
    if (bytes > kGathered) {
      XXH3_64bits_update(&state_, data, bytes);
    } else {
      pending_.append(static_cast<const char*>(data), bytes);
    }
  }
  void AddNumber(std::uint64_t number) { Add(&number, sizeof(number)); }
  void AddText(std::string_view text) {
    AddNumber(text.size());
    Add(text.data(), text.size());
  }

  std::uint64_t Finish() {
    Drain();
    return XXH3_64bits_digest(&state_);
  }

 private:
  static constexpr std::size_t kGathered = 4096;

  void Drain() {
    XXH3_64bits_update(&state_, pending_.data(), pending_.size());
    pending_.clear();
  }

  XXH3_state_t state_;
  std::string pending_;
};

}  // namespace orrery::internal
