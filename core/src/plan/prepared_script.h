#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "orrery/internal/mutex.h"
#include "plan/plan.h"
#include "syntax/ast.h"

namespace orrery::internal {

// A memory budget that several prepared scripts share.
struct PlanBudget {
  explicit PlanBudget(std::size_t most_bytes) : limit(most_bytes) {}

  const std::size_t limit;
  std::atomic<std::size_t> used = 0;
  std::atomic<std::uint64_t> binds = 0;  // How often a script had no cached plan that fitted.
};

// A parsed script, and the cached plans of its statements. Worlds, views and forks share it, so it
// is safe to use from many threads.
class PreparedScript {
 public:
  enum class Use {
    kOnce,      // Caches no plan.
    kRepeated,  // With any parameters.
    kStored,    // A system, a procedure or a watch, whose parameters never change.
  };

  // If `budget` is null, the script gets its own.
  PreparedScript(std::shared_ptr<const ast::Script> syntax, Use use,
                 std::shared_ptr<PlanBudget> budget = nullptr);
  PreparedScript(const PreparedScript&) = delete;
  PreparedScript& operator=(const PreparedScript&) = delete;
  ~PreparedScript();

  static std::shared_ptr<const PreparedScript> Stored(std::shared_ptr<const ast::Script> syntax);

  const ast::Script& syntax() const { return *syntax_; }
  std::uint64_t binds() const { return budget_->binds; }

  // A plan for the n-th statement, with its inputs loaded into the environment. `bind` is called
  // only if no cached plan fits.
  std::shared_ptr<const Plan> PlanFor(std::size_t statement, const Parameters& parameters,
                                      Environment& environment, BindFunction bind) const;

  // The same, but `make` builds the plan. `fits` is an extra test that a cached plan must pass.
  std::shared_ptr<const Plan> PlanFor(std::size_t statement, const Parameters& parameters,
                                      Environment& environment,
                                      absl::FunctionRef<bool(const Plan&)> fits,
                                      absl::FunctionRef<Plan(const Binder::Options&)> make) const;

 private:
  // Several, for different parameter types, or for forks whose schemas have diverged. The newest is
  // first.
  using Plans = std::array<std::shared_ptr<const Plan>, 4>;

  std::shared_ptr<const Plan> Kept(std::size_t statement, std::size_t rank) const;
  void Keep(std::size_t statement, std::shared_ptr<const Plan> plan) const;
  std::size_t SyntaxBytes() const;

  const std::shared_ptr<const ast::Script> syntax_;
  const Use use_;
  const std::shared_ptr<PlanBudget> budget_;

  mutable Mutex mutex_;
  mutable std::vector<Plans> plans_ ABSL_GUARDED_BY(mutex_);  // By statement.
};

}  // namespace orrery::internal
