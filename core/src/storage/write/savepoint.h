#pragma once

#include <cstddef>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Replaces the store's state with an earlier copy.
void RestoreState(State&& earlier, Store& store) noexcept;

// A point to which a kManyWrites transaction can roll back. The constraints must hold at that
// point. While a Savepoint exists, each page is copied before it is written.
class Savepoint {
 public:
  explicit Savepoint(Transaction& transaction);

  void Restore() && noexcept;

 private:
  Store& store_;
  State state_;
  std::size_t events_;
};

}  // namespace orrery::internal
