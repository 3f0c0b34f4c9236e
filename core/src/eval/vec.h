#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "eval/lane.h"

namespace orrery::internal {

// Expressions are evaluated for this many rows at a time: few enough that the operands stay in the
// L1 cache, and enough that walking the tree costs next to nothing.
inline constexpr std::size_t kSliceRows = 1024;

// Lends out buffers for one slice's values. Each thread caches a few blocks between pools, so a
// small statement allocates none.
class BufferPool {
  // The extra cache line for `next` keeps neighbouring buffers out of each other's cache sets.
  struct alignas(64) Block {
    std::array<std::byte, kSliceRows * sizeof(std::string_view)> bytes;
    Block* next;
  };

 public:
  class Buffer {
   public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept
        : pool_(other.pool_), block_(std::exchange(other.block_, nullptr)) {}
    Buffer& operator=(Buffer&& other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(block_, other.block_);
      return *this;
    }
    ~Buffer() {
      if (block_ != nullptr) block_->next = std::exchange(pool_->free_, block_);
    }

    template <class T>
    T* as() const {
      return reinterpret_cast<T*>(block_->bytes.data());
    }

   private:
    friend class BufferPool;

    BufferPool* pool_ = nullptr;
    Block* block_ = nullptr;
  };

  BufferPool() = default;
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  Buffer Take() {
    if (free_ == nullptr) Reserve(made_ + 1);
    Buffer buffer;
    buffer.pool_ = this;
    buffer.block_ = std::exchange(free_, free_->next);
    return buffer;
  }

  // After this, `count` buffers can be in use at once without allocating.
  void Reserve(std::size_t count);

 private:
  struct Spares;
  static Spares& SparesOfThread();

  Block* free_ = nullptr;  // The head of a linked list.
  std::size_t made_ = 0;
};

// A node's values for one slice. They may be in a page or a buffer. Rows that are null or inactive
// hold an arbitrary but harmless value.
struct Vec {
  const void* data = nullptr;
  const Flag* nulls = nullptr;  // Null if no row is null.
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
