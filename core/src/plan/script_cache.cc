#include "plan/script_cache.h"

#include "syntax/parser.h"

namespace orrery::internal {

std::shared_ptr<const PreparedScript> ScriptCache::Get(std::string_view text,
                                                       std::shared_ptr<const ast::Script> parsed) {
  using Use = PreparedScript::Use;
  if (text.size() <= kLongestText) {
    const MutexLock lock(mutex_);
    if (!scripts_.empty() && scripts_.front()->syntax().text == text) return scripts_.front();
    if (const auto found = by_text_.find(text); found != by_text_.end()) {
      scripts_.splice(scripts_.begin(), scripts_, found->second);
      return scripts_.front();
    }
  }
  if (parsed == nullptr) parsed = ParseScript(std::string(text));
  const Use use =
      text.size() > kLongestText || parsed->changes_schema ? Use::kOnce : Use::kRepeated;
  auto script = std::make_shared<const PreparedScript>(std::move(parsed), use, budget_);
  if (use == Use::kOnce) return script;

  Scripts fresh = {script};
  const MutexLock lock(mutex_);
  // Evict down to half the budget, to leave room for new plans.
  while (!scripts_.empty() && budget_->used > kMostBytes / 2) {
    by_text_.erase(scripts_.back()->syntax().text);
    scripts_.pop_back();
  }
  if (by_text_.emplace(script->syntax().text, fresh.begin()).second)
    scripts_.splice(scripts_.begin(), fresh);
  return script;
}

}  // namespace orrery::internal
