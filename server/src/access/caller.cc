#include "access/caller.h"

#include <algorithm>
#include <array>

#include "durable/data_directory.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/players.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

// In the order of the enum.
constexpr std::array<std::string_view, 3> kRoles = {"read", "write", "admin"};

}  // namespace

Caller Caller::Admin(std::string name) {
  Caller caller(std::move(name));
  caller.everywhere_ = Role::kAdmin;
  return caller;
}

bool Caller::Grant(std::string_view grant) {
  std::size_t end = grant.find(':');
  const auto* const named = std::find(kRoles.begin(), kRoles.end(), grant.substr(0, end));
  if (named == kRoles.end()) return false;
  const auto role = static_cast<Role>(named - kRoles.begin());
  if (end == std::string_view::npos) everywhere_ = std::max(role, everywhere_.value_or(role));
  while (end != std::string_view::npos) {
    grant.remove_prefix(end + 1);
    end = grant.find(',');
    const std::string world(grant.substr(0, end));
    if (!internal::Catch([&] { CheckWorldName(world); }).ok()) return false;
    by_world_[world] = std::max(role, by_world_[world]);
  }
  return true;
}

bool Caller::May(Role role, std::string_view world) const {
  if (everywhere_ >= role) return true;
  const auto found = by_world_.find(world);
  return found != by_world_.end() && found->second >= role;
}

void Caller::Expect(Role role, std::string_view world) const {
  if (May(role, world)) return;
  if (player_.has_value())
    internal::FailInPublic(Reason::kPermissionDenied, internal::kWhatPlayersMay);
  internal::Fail(Reason::kPermissionDenied, "permission denied: this needs the role ",
                 kRoles[static_cast<std::size_t>(role)], " on world ", internal::Excerpt(world),
                 ", which the token ", name_, " doesn't have");
}

void Caller::ExpectPlayerOf(std::string_view world) const {
  if (std::ranges::count(player_->worlds, world) > 0) return;
  internal::FailInPublic(
      Reason::kPermissionDenied,
      "permission denied: the claim `worlds` of the player's token doesn't list ",
      internal::Excerpt(world));
}

}  // namespace orrery::server
