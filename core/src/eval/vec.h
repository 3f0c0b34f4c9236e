#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "eval/lane.h"

namespace orrery::internal {

// Expressions are evaluated for so many rows at a time: few enough that the operands stay in the
// first-level cache, and enough that walking the tree costs next to nothing.
inline constexpr std::size_t kSliceRows = 1024;

// Lends out memory for one slice's values.
class BufferPool {
  // The extra line keeps neighbouring buffers out of each other's cache sets.
  struct alignas(64) Block {
    std::array<std::byte, kSliceRows * sizeof(std::string_view) + 64> bytes;
  };

 public:
  class Buffer {
   public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept = default;
    Buffer& operator=(Buffer&& other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(block_, other.block_);
      return *this;
    }
    ~Buffer() {
      if (block_ != nullptr) pool_->free_.push_back(std::move(block_));
    }

    template <class T>
    T* as() const {
      return reinterpret_cast<T*>(block_->bytes.data());
    }

   private:
    friend class BufferPool;

    BufferPool* pool_ = nullptr;
    std::unique_ptr<Block> block_;
  };

  Buffer Take() {
    if (free_.empty()) Reserve(made_ + 1);
    Buffer buffer;
    buffer.pool_ = this;
    buffer.block_ = std::move(free_.back());
    free_.pop_back();
    return buffer;
  }

  // After this, so many can be out at once without allocating.
  void Reserve(std::size_t count) {
    free_.reserve(std::max(count, made_));
    for (; made_ < count; ++made_) free_.push_back(std::make_unique_for_overwrite<Block>());
  }

 private:
  std::vector<std::unique_ptr<Block>> free_;
  std::size_t made_ = 0;
};

// A node's values for one slice. They may lie in a page or a buffer. Rows that are null, or that
// weren't asked for, hold some harmless value.
struct Vec {
  const void* data = nullptr;
  const Flag* nulls = nullptr;  // Null if no row is.
  BufferPool::Buffer data_buffer = {};
  BufferPool::Buffer null_buffer = {};

  template <class T>
  const T* as() const {
    return static_cast<const T*>(data);
  }
  bool IsNull(std::size_t row) const { return nulls != nullptr && nulls[row] != 0; }

  template <class T>
  T* Allocate(BufferPool& pool) {
    data_buffer = pool.Take();
    data = data_buffer.as<T>();
    return data_buffer.as<T>();
  }
  Flag* AllocateNulls(BufferPool& pool) {
    null_buffer = pool.Take();
    nulls = null_buffer.as<Flag>();
    return null_buffer.as<Flag>();
  }
};

}  // namespace orrery::internal
