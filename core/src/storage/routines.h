#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

#include "orrery/schema.h"

namespace orrery::internal {

namespace ast {
struct Script;
}
class PreparedScript;

// A function, a procedure or a query. It is immutable.
struct Routine {
  bool is_procedure() const { return prepared != nullptr; }

  RoutineInfo info;
  std::shared_ptr<const ast::Script> body;
  std::shared_ptr<const PreparedScript> prepared = {};  // Keeps a procedure's compiled code.
  std::uint64_t granted_at = 0;  // The revision at which it was granted to players.
};

// Fails unless the routine takes `given` arguments.
void ExpectArguments(const RoutineInfo& routine, std::size_t given);

// The routines of one sort: functions, procedures or queries. Their names ignore the case of ASCII
// letters.
class Routines {
 public:
  using Map = std::map<std::string, std::shared_ptr<const Routine>>;

  const Map& all() const { return by_name_; }

  const Routine* Find(std::string_view name) const {
    if (by_name_.empty()) return nullptr;
    const auto found = by_name_.find(KeyOf(name));
    return found == by_name_.end() ? nullptr : found->second.get();
  }

  // Fails with a suggestion. `noun` says which sort they are.
  const Routine& Named(std::string_view name, std::string_view noun) const;

  // Replaces any routine of the same name.
  void Put(Routine routine) {
    const std::string key = KeyOf(routine.info.name);
    by_name_[key] = std::make_shared<const Routine>(std::move(routine));
  }
  void Erase(std::string_view name) { by_name_.erase(KeyOf(name)); }

 private:
  static std::string KeyOf(std::string_view name) {
    return absl::AsciiStrToLower({name.data(), name.size()});
  }

  Map by_name_;
};

}  // namespace orrery::internal
