#pragma once

#include <list>
#include <memory>
#include <string_view>

#include "absl/container/flat_hash_map.h"

#include "orrery/internal/mutex.h"
#include "plan/prepared_script.h"

namespace orrery::internal {

// The scripts that a world ran recently, by their text. Its views and forks share the cache, so it
// is safe to use from many threads.
class ScriptCache {
 public:
  // `parsed` may be null. A script that is long or changes the schema is not cached.
  std::shared_ptr<const PreparedScript> Get(std::string_view text,
                                            std::shared_ptr<const ast::Script> parsed = nullptr);

  std::uint64_t binds() const { return budget_->binds; }

 private:
  static constexpr std::size_t kMostBytes = 4 << 20;
  static constexpr std::size_t kLongestText = 8 << 10;

  using Scripts = std::list<std::shared_ptr<const PreparedScript>>;

  const std::shared_ptr<PlanBudget> budget_ = std::make_shared<PlanBudget>(kMostBytes);

  Mutex mutex_;
  Scripts scripts_ ABSL_GUARDED_BY(mutex_);  // The most recently used is first.
  absl::flat_hash_map<std::string_view, Scripts::iterator> by_text_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::internal
