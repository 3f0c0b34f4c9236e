#!/usr/bin/env bash
# usage: check.sh COMMIT BUILD_DIRECTORY
# Holds today's build to what a release promised. It works in build-released.
set -euo pipefail
build=$(cd "$2" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
unset "${!ORRERY_@}"
# shellcheck source=scripts/server.sh
source scripts/server.sh

tree=$PWD/build-released/$1
mkdir -p "$tree/source" "$tree/today"
git archive "$1" | tar -x -C "$tree/source"

# Its tests, which also run the examples of its manual, on today's libraries and programs.
run_its_tests() {
  # These call the binder and the planner, whose interfaces are not promised.
  local statements=$tree/source/tests/core/language/statements_test.cc
  sed -i -e '/internal::BoundStatement Bind/,/^  }/d' \
    -e '/^TEST_F(Statements, \(AHandleOrANameIsLookedUp\|ArithmeticOnWholeComponentsIsFlat\)/,/^}/d' "$statements"
  cmake "$build" -DORRERY_RELEASE="$tree/source" >/dev/null
  cmake --build "$build" --target released_tests
  ln -sf "$build"/bin/{orrery,orreryd} "$tree/today"
  "$tree/today/tests" --gtest_brief=1 --gtest_filter="-$(sed '/^#/d' tests/released/exceptions | xargs | tr ' ' :)"
  "$tree/source/tests/package/install.sh" "$build"
}

# output CLIENTS SERVER
output() (
  start_server "$2/orreryd"
  tests/released/workload_1.sh "$1"
)

# Its own programs, built from its own libraries, with today's.
run_its_programs() {
  cmake -S tests/released -B "$tree" -G Ninja -DRELEASE="$tree/source" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache >/dev/null
  cmake --build "$tree"
  output "$tree/bin" "$tree/bin" >"$tree/expected"
  output "$tree/bin" "$build/bin" | diff "$tree/expected" -
  output "$build/bin" "$build/bin" | diff "$tree/expected" -

  local said
  start_server "$tree/bin/orreryd"
  said=$("$build/bin/orrery" worlds 2>&1) || [[ $said == *"server is too old"* ]] || { echo "$said" && false; }
}

run_its_tests
run_its_programs
echo "The tests of $1 pass on today's code, and its clients get the same answers as they did."
