#include "plan/prepared_script.h"

#include <algorithm>

namespace orrery::internal {

PreparedScript::PreparedScript(std::shared_ptr<const ast::Script> syntax, Use use,
                               std::shared_ptr<PlanBudget> budget)
    : syntax_(std::move(syntax)),
      use_(use),
      budget_(budget != nullptr ? std::move(budget) : std::make_shared<PlanBudget>(16 << 20)) {
  budget_->used += SyntaxBytes();
}

PreparedScript::~PreparedScript() {
  budget_->used -= SyntaxBytes();
  for (const Plans& plans : plans_) {
    for (const std::shared_ptr<const Plan>& plan : plans)
      budget_->used -= plan == nullptr ? 0 : plan->bytes;
  }
}

std::shared_ptr<const PreparedScript> PreparedScript::Stored(
    std::shared_ptr<const ast::Script> syntax) {
  return std::make_shared<const PreparedScript>(std::move(syntax), Use::kStored);
}

// The syntax tree counts against the budget only if the script can be evicted and parsed again.
std::size_t PreparedScript::SyntaxBytes() const {
  constexpr std::size_t kBytesOfLetter = 64;
  return use_ == Use::kRepeated ? 1024 + kBytesOfLetter * syntax_->text.size() : 0;
}

std::shared_ptr<const Plan> PreparedScript::PlanFor(std::size_t statement,
                                                    const Parameters& parameters,
                                                    Environment& environment,
                                                    BindFunction bind) const {
  return PlanFor(
      statement, parameters, environment, [](const Plan&) { return true; },
      [&](const Binder::Options& options) { return MakePlan(environment, options, bind); });
}

std::shared_ptr<const Plan> PreparedScript::PlanFor(
    std::size_t statement, const Parameters& parameters, Environment& environment,
    absl::FunctionRef<bool(const Plan&)> fits,
    absl::FunctionRef<Plan(const Binder::Options&)> make) const {
  const Semantics semantics = environment.state.progress.semantics;
  for (std::size_t rank = 0; std::shared_ptr<const Plan> kept = Kept(statement, rank); ++rank) {
    if (environment.state.catalog->HasVersion(kept->schema) && kept->semantics == semantics &&
        fits(*kept) && kept->inputs.Load(parameters, environment))
      return kept;
  }
  ++budget_->binds;
  const auto plan = std::make_shared<Plan>(
      make({.parameters = parameters, .fixed_parameters = use_ == Use::kStored}));
  plan->semantics = semantics;
  if (use_ != Use::kOnce && plan->inputs.reusable) Keep(statement, plan);
  return plan;
}

std::shared_ptr<const Plan> PreparedScript::Kept(std::size_t statement, std::size_t rank) const {
  const MutexLock lock(mutex_);
  return statement < plans_.size() && rank < Plans().size() ? plans_[statement][rank] : nullptr;
}

void PreparedScript::Keep(std::size_t statement, std::shared_ptr<const Plan> plan) const {
  const MutexLock lock(mutex_);
  if (statement >= plans_.size()) plans_.resize(statement + 1);
  Plans& plans = plans_[statement];
  const auto fits = [&] { return budget_->used + plan->bytes <= budget_->limit; };
  // Evict the oldest plan, and then more until the new one fits.
  for (auto old = plans.rbegin(); old != plans.rend() && (old == plans.rbegin() || !fits());
       ++old) {
    if (*old != nullptr) budget_->used -= std::exchange(*old, nullptr)->bytes;
  }
  if (!fits()) return;
  budget_->used += plan->bytes;
  plans.back() = std::move(plan);
  std::rotate(plans.begin(), plans.end() - 1, plans.end());
}

}  // namespace orrery::internal
