#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::server {

// Each includes those before it.
enum class Role { kRead, kWrite, kAdmin };

// What a player's token says.
struct Player {
  std::string subject;
  std::vector<std::string> worlds;
  std::chrono::system_clock::time_point expiry;

  friend bool operator==(const Player&, const Player&) = default;
};

// Who makes a call, and what they may do.
class Caller {
 public:
  explicit Caller(std::string name) : name_(std::move(name)) {}
  // A player has no role.
  explicit Caller(Player player) : name_("player " + player.subject), player_(std::move(player)) {}

  // A caller who may do anything.
  static Caller Admin(std::string name);

  // Adds a grant such as `read` or `write:arena,lobby`. Returns false if it is malformed.
  bool Grant(std::string_view grant);

  const std::string& name() const { return name_; }
  // Null unless the caller is a player.
  const Player* player() const { return player_.has_value() ? &*player_ : nullptr; }

  std::optional<Role> role_everywhere() const { return everywhere_; }
  const std::map<std::string, Role, std::less<>>& roles_by_world() const { return by_world_; }

  bool May(Role role, std::string_view world) const;

  // Fails with kPermissionDenied, in the same words whether or not the world exists.
  void Expect(Role role, std::string_view world) const;

  // For a player: fails in the same way unless the token lists that world.
  void ExpectPlayerOf(std::string_view world) const;

  friend bool operator==(const Caller&, const Caller&) = default;

 private:
  std::string name_;
  std::optional<Player> player_;
  std::optional<Role> everywhere_;
  std::map<std::string, Role, std::less<>> by_world_;
};

}  // namespace orrery::server
