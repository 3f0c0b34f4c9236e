#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

#include "orrery/filter.h"
#include "orrery/internal/callback.h"
#include "orrery/internal/entity_index.h"

namespace orrery::internal {

class Engine;

// Contiguous rows.
struct Run {
  std::size_t rows = 0;
  // `rows`, until a write replaces a page that is being read; then 0, to break out of the loop. A
  // loop whose body can't do that doesn't reload this, and is vectorised as if it weren't here.
  RowLimit limit = {};
  void* const* columns = nullptr;  // One for each term; null for an absent optional one.
  const std::uint32_t* indices = nullptr;
  const EntityIndex* entities = nullptr;

  Entity EntityAt(std::size_t row) const { return entities->At(indices[row]); }
};

struct WalkState;

// Iterates over the runs that a query matches, and holds the world's lock while it exists.
class Walk {
 public:
  enum class Style {
    kRows,      // The caller checks Run::limit.
    kSpans,     // The caller doesn't, so writes to the components that it reads are refused.
    kParallel,  // All writes are refused.
  };

  // Copies the shared pages of the terms that write, so that nothing fails later.
  static absl::StatusOr<Walk> Begin(Engine& engine, const Filter& filter,
                                    std::span<const Term> terms, Style style);

  Walk(Walk&& other) noexcept;
  Walk& operator=(Walk&& other) noexcept;
  ~Walk();

  // The reference stays valid across Next.
  const Run& run() const { return *run_; }

  // False when there are no more runs; the lock is then released.
  bool Next();

  // Looks up the pages of this run again, and restores its limit.
  void Refresh() const;

  std::uint64_t Count() const;
  std::span<const Entity> Entities();

  // Instead of Next. If calls throw, the exception of the earliest run is rethrown.
  void InParallel(absl::FunctionRef<void(const Run&)> visit);

 private:
  explicit Walk(std::unique_ptr<WalkState> state);

  std::unique_ptr<WalkState> state_;
  const Run* run_;
};

}  // namespace orrery::internal
