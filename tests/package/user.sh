# A user's project, outside the tree, whose programs are the C++ blocks of the docs.
# shellcheck shell=bash

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/server.sh
source "$source_dir/scripts/server.sh"

work=$(mktemp --directory)
clean_up() {
  stop_server
  rm -rf "$work"
}
trap clean_up EXIT

# program PAGE: its blocks make one program. One that begins with #include stands before main.
program() {
  awk '/^```/ { code = $0 == "```cpp"; first = 1; next }
       code && first { top = /^#include/; first = 0 }
       code { if (top) head = head $0 "\n"; else body = body $0 "\n" }
       END { printf "%sint main() {\n%s}\n", head, body }' "$source_dir/$1" |
    sed "s/localhost:7411/${ORRERY_SERVER:-localhost:7411}/"
}

# build NAME PAGE LIBRARIES CMAKE_ARG...: standard input is the CMake that finds Orrery. It leaves
# the program in $work/NAME/out/program.
build() {
  mkdir "$work/$1"
  program "$2" >"$work/$1/program.cc"
  cat >"$work/$1/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.25)
project(user CXX)
$(cat)
add_executable(program program.cc)
target_link_libraries(program PRIVATE $3)
END
  cmake -S "$work/$1" -B "$work/$1/out" -G Ninja "${@:4}" >/dev/null
  cmake --build "$work/$1/out"
}

# build_readme CMAKE_ARG...: as build, on a machine that has no gRPC; then runs it.
build_readme() {
  build readme README.md orrery::core --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_{gRPC,Protobuf}=ON "$@"
  [[ $("$work/readme/out/program") == "1, 2" ]]
  if ldd "$work/readme/out/program" | grep -E 'grpc|protobuf'; then
    echo "orrery::core pulled in the network" >&2
    return 1
  fi
}

# use_prefix PREFIX CMAKE_ARG...: runs the programs that are installed there, and builds others on
# its libraries.
use_prefix() {
  [[ $("$1/bin/orreryd" --version) =~ ^orreryd\ ([0-9]+\.[0-9]+\.[0-9]+)$ ]]
  [[ $("$1/bin/orrery" --version) == "orrery ${BASH_REMATCH[1]}" ]]
  grep -q '^complete .* orrery$' "$1/share/bash-completion/completions/orrery"
  grep -q '^#compdef orrery$' "$1/share/zsh/vendor-completions/_orrery"
  start_server "$1/bin/orreryd"
  trap clean_up EXIT
  "$1/bin/orrery" health
  build_readme -Dorrery_ROOT="$1" "${@:2}" <<<"find_package(orrery REQUIRED COMPONENTS core)"
  build tour docs/cpp.md "orrery::client orrery::server" -Dorrery_ROOT="$1" "${@:2}" <<<"find_package(orrery REQUIRED)"
  "$work/tour/out/program"
}
