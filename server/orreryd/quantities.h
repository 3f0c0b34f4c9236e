#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

// Numbers as flags spell them. Each returns nullopt for text that is malformed or out of range.

namespace orrery::daemon {

// Up to 1,000,000,000.
std::optional<std::uint64_t> ParseCount(const std::string& text);
// `512MiB`, `1.5 GiB`, `100MB`, `64k` or `4096`, in either letter case.
std::optional<std::uint64_t> ParseSize(const std::string& text);
// `250ms`, `2s`, `5m`, `1h`, or `0.5`, which is in seconds.
std::optional<std::chrono::milliseconds> ParseTime(const std::string& text);

}  // namespace orrery::daemon
