#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "log.h"
#include "orrery/server.h"

namespace orrery::daemon {

inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

// What the command line and the environment ask for.
struct Flags {
  enum class Command {
    kServe,
    kVerify,
    kCompact,
    kSalvage,
    kUpload,
    kDownload,
    kToken,
    kPlayerToken
  };

  Command command = Command::kServe;
  ServerOptions options;
  std::size_t max_memory = 0;
  Log::Format log_format = Log::Format::kText;
  std::vector<std::string> worlds;  // For the commands on a data directory, and a player's token.
  std::string token_name;
  std::vector<std::string> grants;
  std::string signing_key_file;
  std::chrono::milliseconds validity = std::chrono::hours(24);
};

// Returns the flags, or the exit status if it has printed help or an error.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace orrery::daemon
