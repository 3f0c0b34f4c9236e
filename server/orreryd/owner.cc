#include "owner.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::daemon {
namespace {

struct Owner {
  uid_t user;
  gid_t group;
};

std::optional<Owner> OtherOwnerOf(const std::string& data_dir) {
  struct stat status {};
  if (stat((data_dir + "/FORMAT").c_str(), &status) != 0 || status.st_uid == geteuid())
    return std::nullopt;
  return Owner{status.st_uid, status.st_gid};
}

}  // namespace

bool BelongsToAnother(const std::string& data_dir) { return OtherOwnerOf(data_dir).has_value(); }

void BecomeOwnerOf(const std::string& data_dir) {
  const std::optional<Owner> owner = OtherOwnerOf(data_dir);
  if (!owner.has_value()) return;
  if (setgroups(0, nullptr) == 0 && setgid(owner->group) == 0 && setuid(owner->user) == 0) return;
  internal::Fail(
      Reason::kPermissionDenied, internal::Printable(data_dir), " belongs to user ", owner->user,
      ", who could not read the files that this would write; run it as that user, or as root");
}

}  // namespace orrery::daemon
