#!/usr/bin/env bash
# usage: install.sh BUILD_DIRECTORY COMPILER
# Installs the build, and uses the package from outside the tree to run the C++ blocks of the docs.
# Those of one page make one program: a block that begins with #include stands before main.
set -euo pipefail
build=$1
source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp --directory)
cd "$work"

cmake --install "$build" --prefix prefix >/dev/null
# shellcheck source=scripts/server.sh
source "$source_dir/scripts/server.sh"
start_server prefix/bin/orreryd
trap 'stop_server; rm -r "$work"' EXIT

program() {
  awk '/^```/ { code = $0 == "```cpp"; first = 1; next }
       code && first { top = /^#include/; first = 0 }
       code { if (top) head = head $0 "\n"; else body = body $0 "\n" }
       END { printf "%sint main() {\n%s}\n", head, body }' "$source_dir/$1" |
    sed "s/localhost:7411/$ORRERY_SERVER/"
}
program README.md >readme.cc
program docs/cpp.md >guide.cc

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(orrery REQUIRED)
add_executable(readme readme.cc)
target_link_libraries(readme PRIVATE orrery::core)
add_executable(guide guide.cc)
target_link_libraries(guide PRIVATE orrery::client orrery::server)
END
cmake -S . -B out -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_COMPILER="$2" >/dev/null
cmake --build out
[[ $(out/readme) == "1, 2" ]]
out/guide
if ldd out/readme | grep -E 'grpc|protobuf'; then
  echo "orrery::core pulled in the network" >&2
  exit 1
fi
