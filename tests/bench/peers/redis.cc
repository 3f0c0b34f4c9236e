#include "peers/redis.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"

namespace orrery::bench {

Redis::Redis(const std::string& flags)
    : server_(test::ServerProcess::Command{
          {"/bin/bash", "-c",
           R"((until redis-cli -p "$0" ping; do sleep 0.1; done >/dev/null; echo "listening on 127.0.0.1:$0") &
              exec redis-server --bind 127.0.0.1 --port "$0" --dir "$1" --save '' $2 >/dev/null)",
           port_, directory_.path(), flags}}) {}

double Redis::SecondsToSet(std::size_t writes, std::size_t keys, std::size_t clients,
                           std::size_t in_flight) const {
  const test::Finished run =
      test::RunShell(absl::StrCat("set -o pipefail; redis-benchmark --csv -t set -d 12 -p ", port_,
                                  " -n ", writes, " -r ", keys, " -c ", clients, " -P ", in_flight,
                                  " | tail -n 1 | cut -d'\"' -f4"),
                     "");
  if (run.status != 0) throw std::runtime_error("redis-benchmark failed: " + run.err);
  return static_cast<double>(writes) / std::stod(run.out);
}

}  // namespace orrery::bench
