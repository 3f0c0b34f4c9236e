#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "orrery/internal/layout.h"

namespace orrery::internal {

// The fields of a component that make up one index's key.
//
// A key is represented by a 64-bit code. A key of up to 8 bytes is its own code, and a longer one
// is hashed. Codes don't depend on where the fields lie. 0 and -0 are one key, and so are all NaNs.
class IndexKey {
 public:
  // A scalar field, or one element of an array.
  struct Part {
    std::uint32_t offset;
    std::uint32_t size;
    ScalarType scalar;
  };

  IndexKey(const Layout& layout, const IndexDeclaration& index);

  std::span<const Part> parts() const { return parts_; }

  bool unique() const { return unique_; }

  // Whether the key is just one integer, at this offset and of this size.
  bool IsIntegerAt(std::size_t offset, std::size_t size) const {
    return integer_size_ == size && integer_offset_ == offset;
  }

  // Whether keys that have the same code are the same.
  bool exact() const { return exact_; }

  // The code of a component's value. A key that contains a null has no code, and is not indexed.
  std::optional<std::uint64_t> CodeOf(const std::byte* value, std::uint64_t seed) const {
    return CodeAt([&](std::size_t part) { return value + parts_[part].offset; }, seed);
  }

  // The next two overloads are for look-ups. They return no code if a part can't equal any field's
  // value, as with NaN.

  // Takes a pointer to each part, which has its field's type.
  std::optional<std::uint64_t> CodeOf(const void* const* parts, std::uint64_t seed) const {
    if (has_floats_ && HasNaN(parts)) return std::nullopt;
    return CodeAt([&](std::size_t part) { return static_cast<const std::byte*>(parts[part]); },
                  seed);
  }
  // Takes Values of any type.
  std::optional<std::uint64_t> CodeOf(std::span<const Value> parts, std::uint64_t seed) const;

  // Whether a component's value has the same key as another value, or as these parts.
  bool Same(const std::byte* a, const std::byte* b) const;
  bool Same(const std::byte* value, const void* const* parts) const;

 private:
  // A part as a number of its own width, or for text, a hash.
  static std::uint64_t BitsOf(ScalarType scalar, const std::byte* at, std::uint64_t seed);

  bool HasNaN(const void* const* parts) const;

  std::uint64_t Extend(std::uint64_t code, std::size_t part, std::uint64_t bits,
                       std::uint64_t seed) const;

  template <class F>
  std::optional<std::uint64_t> CodeAt(F address_of, std::uint64_t seed) const {
    std::uint64_t code = 0;
    if (integer_size_ == sizeof(std::uint64_t)) return std::memcpy(&code, address_of(0), 8), code;
    if (std::uint32_t half = 0; integer_size_ == sizeof(half))
      return std::memcpy(&half, address_of(0), 4), half;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const std::uint64_t bits = BitsOf(parts_[i].scalar, address_of(i), seed);
      if (bits == 0 && parts_[i].scalar == ScalarType::kEntity) return std::nullopt;
      code = i == 0 ? bits : Extend(code, i, bits, seed);
    }
    return code;
  }

  std::vector<Part> parts_;
  bool unique_;
  bool exact_ = true;
  bool has_floats_ = false;
  std::uint32_t integer_size_ = 0;  // If the key is one integer.
  std::uint32_t integer_offset_ = 0;
};

}  // namespace orrery::internal
