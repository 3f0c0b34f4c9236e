#!/usr/bin/env bash
# usage: check.sh COMMIT BIN_DIRECTORY
# Builds a release in build-released, and runs its clients and server with those of today.
set -euo pipefail
today=$(cd "$2" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
unset "${!ORRERY_@}"
# shellcheck source=scripts/server.sh
source scripts/server.sh

tree=$PWD/build-released/$1
mkdir -p "$tree/source"
git archive "$1" | tar -x -C "$tree/source"
cmake -S tests/released -B "$tree" -G Ninja -DRELEASE="$tree/source" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache >/dev/null
cmake --build "$tree"

# output CLIENTS SERVER
output() (
  start_server "$2/orreryd"
  tests/released/workload.sh "$1"
)
output "$tree/bin" "$tree/bin" >"$tree/expected"
output "$tree/bin" "$today" | diff "$tree/expected" -
output "$today" "$today" | diff "$tree/expected" -

start_server "$tree/bin/orreryd"
said=$("$today/orrery" worlds 2>&1) || [[ $said == *"server is too old"* ]] || { echo "$said" && false; }
echo "The clients of $1 get the same answers as they did, and today's says: $said"
