#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace orrery::internal {

// The variables that are in scope at the parser's position. Any other `$name` is a parameter.
class DeclaredNames {
 public:
  // Opens a scope for its lifetime. Variables declared in the scope end with it.
  class Block {
   public:
    explicit Block(DeclaredNames& names) : names_(names), first_(names.order_.size()) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() {
      for (; names_.order_.size() > first_; names_.order_.pop_back())
        names_.visible_.erase(names_.order_.back());
    }

   private:
    DeclaredNames& names_;
    std::size_t first_;
  };

  bool Has(const std::string& name) const { return visible_.contains(name); }
  // Like Has, but also true for a variable whose block has ended.
  bool Had(const std::string& name) const { return all_.contains(name); }

  // Returns false if the name is already in scope.
  bool Add(const std::string& name) {
    if (!visible_.insert(name).second) return false;
    order_.push_back(name);
    all_.insert(name);
    return true;
  }

 private:
  absl::flat_hash_set<std::string> visible_;
  absl::flat_hash_set<std::string> all_;
  std::vector<std::string> order_;
};

}  // namespace orrery::internal
