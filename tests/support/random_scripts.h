#pragma once

#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::test {

// Makes scripts from a grammar that has every statement. They share a few names, so that one
// script often changes what another relies on. Many of them fail.
//
// A new statement, clause or function gets an alternative in random_scripts.cc.
class RandomScripts {
 public:
  explicit RandomScripts(unsigned seed) : random_(seed) {}

  // Creates the types that the others name.
  std::string First() { return Generate("<world>"); }
  std::string Next() { return Generate("<script>"); }
  std::string Query() { return Generate("<select>"); }

  // The grammar's alternatives that went into the last of those, and all that it has.
  const std::set<std::string>& used() const { return used_; }
  static std::set<std::string> AllAlternatives();

 private:
  std::string Generate(std::string_view pattern);
  std::string Expand(std::string_view pattern, int depth);

  std::mt19937 random_;
  std::set<std::string> used_;
};

}  // namespace orrery::test
