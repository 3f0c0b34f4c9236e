#include "calls/handlers/handlers.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

v1::GetAccessResponse::Role OnTheWire(Role role) {
  static_assert(v1::GetAccessResponse::ROLE_ADMIN == static_cast<int>(Role::kAdmin) + 1);
  return static_cast<v1::GetAccessResponse::Role>(static_cast<int>(role) + 1);
}

}  // namespace

void GetAccess(Call& call) {
  const Caller& caller = call.caller();
  v1::GetAccessResponse response;
  auto& worlds = *response.mutable_worlds();
  if (const Player* player = caller.player()) {
    response.set_name(internal::ToUtf8(player->subject));
    response.set_player(true);
    for (const std::string& world : player->worlds)
      worlds[internal::ToUtf8(world)] = v1::GetAccessResponse::ROLE_NONE;
  } else {
    response.set_name(internal::ToUtf8(caller.name()));
    if (const std::optional<Role> role = caller.role_everywhere())
      response.set_role(OnTheWire(*role));
    for (const auto& [world, role] : caller.roles_by_world()) worlds[world] = OnTheWire(role);
  }
  call.EndWith(v1::Reply::kGetAccess, response);
}

}  // namespace orrery::server
