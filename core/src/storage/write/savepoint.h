#pragma once

#include <cstddef>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Puts an earlier copy of the state in its place.
void RestoreState(State&& earlier, Store& store) noexcept;

// A point in a transaction of many writes that it can go back to. Its constraints must hold there.
// Each page that is written while one exists is copied first.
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
