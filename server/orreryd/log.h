#pragma once

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace spdlog {
class logger;
}  // namespace spdlog

namespace orrery::daemon {

// Writes one line for each event to standard error, whatever text it is given. It may be copied,
// and used from many threads.
class Log {
 public:
  enum class Format { kText, kJson };
  enum class Level { kInfo, kWarning, kError };
  using Fields = std::vector<std::pair<std::string, std::variant<std::string, double>>>;

  explicit Log(Format format);

  void Write(Level level, const std::string& message, const Fields& fields = {}) const;

  // From now on, logs the messages of gRPC and Protocol Buffers here. They are limited to a line a
  // second, since any peer can trigger them.
  void AdoptLibraries() const;

 private:
  Format format_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace orrery::daemon
