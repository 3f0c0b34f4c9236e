// Fields in the wire form of Protocol Buffers. A message is its fields end to end, so bytes that
// were encoded once can be put into many messages without being parsed or copied again.

#pragma once

#include <cstdint>
#include <string_view>

#include "orrery/internal/encoding.h"

namespace orrery::codec {

// Omits the field if its value is 0.
inline void PutNumberField(int field, std::uint64_t value, internal::Encoder& out) {
  if (value == 0) return;
  out.Number(static_cast<std::uint64_t>(field) << 3);
  out.Number(value);
}

// Begins a field of bytes, text or a message. The caller must then append `bytes` bytes.
inline void PutFieldHead(int field, std::size_t bytes, internal::Encoder& out) {
  constexpr std::uint64_t kDelimited = 2;
  out.Number(static_cast<std::uint64_t>(field) << 3 | kDelimited);
  out.Number(bytes);
}

inline void PutBytesField(int field, std::string_view bytes, internal::Encoder& out) {
  PutFieldHead(field, bytes.size(), out);
  out.bytes += bytes;
}

}  // namespace orrery::codec
