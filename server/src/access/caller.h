#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace orrery::server {

// Each includes those before it.
enum class Role { kRead, kWrite, kAdmin };

// Who makes a call, and what they may do.
class Caller {
 public:
  explicit Caller(std::string name) : name_(std::move(name)) {}

  // One who may do anything.
  static Caller Admin(std::string name);

  // Adds `read`, or such as `write:arena,lobby`. False if it is not of that form.
  bool Grant(std::string_view grant);

  const std::string& name() const { return name_; }

  bool May(Role role, std::string_view world) const;

  // Fails with kPermissionDenied, in the same words whether or not the world exists.
  void Expect(Role role, std::string_view world) const;

  friend bool operator==(const Caller&, const Caller&) = default;

 private:
  std::string name_;
  std::optional<Role> everywhere_;
  std::map<std::string, Role, std::less<>> by_world_;
};

}  // namespace orrery::server
