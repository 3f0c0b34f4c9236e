#include "eval/vec.h"

namespace orrery::internal {

struct BufferPool::Spares {
  static constexpr std::size_t kMost = 12;

  ~Spares() {
    while (first != nullptr) delete std::exchange(first, first->next);
    count = kMost;  // Cache no more: a later destructor on this thread may still run a statement.
  }

  Block* first = nullptr;
  std::size_t count = 0;
};

BufferPool::Spares& BufferPool::SparesOfThread() {
  static thread_local Spares spares;
  return spares;
}

BufferPool::~BufferPool() {
  if (free_ == nullptr) return;
  Spares& spares = SparesOfThread();
  while (free_ != nullptr) {
    Block* block = std::exchange(free_, free_->next);
    if (spares.count == Spares::kMost) {
      delete block;
    } else {
      block->next = std::exchange(spares.first, block);
      ++spares.count;
    }
  }
}

void BufferPool::Reserve(std::size_t count) {
  Spares& spares = SparesOfThread();
  for (; made_ < count; ++made_) {
    spares.count -= spares.first != nullptr ? 1 : 0;
    Block* block =
        spares.first != nullptr ? std::exchange(spares.first, spares.first->next) : new Block;
    block->next = std::exchange(free_, block);
  }
}

}  // namespace orrery::internal
