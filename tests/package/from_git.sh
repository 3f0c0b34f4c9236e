#!/usr/bin/env bash
# Uses the last commit as someone would who has only its URL: by FetchContent, and by a clone that
# is built and installed.
set -euo pipefail
# shellcheck source=tests/package/user.sh
source "$(dirname "${BASH_SOURCE[0]}")/user.sh"
url=file://$source_dir

build_readme -DCMAKE_EXPORT_COMPILE_COMMANDS=ON <<END
include(FetchContent)
FetchContent_Declare(orrery GIT_REPOSITORY $url GIT_TAG $(git -C "$source_dir" rev-parse HEAD))
FetchContent_MakeAvailable(orrery)
enable_testing()
END
out=$work/readme/out
# The user's project gets none of our tests, installed files, warnings or optimisation.
[[ $(ctest --test-dir "$out" --show-only) == *"Total Tests: 0"* ]]
cmake --install "$out" --prefix "$work/nothing" >/dev/null
[[ ! -e $work/nothing ]]
flags=$(grep '"command".*/program.cc"' "$out/compile_commands.json")
[[ $flags == *-ffp-contract=off* && $flags != *" -W"* && $flags != *" -O"* ]]
rm -rf "$work/readme"

git clone --quiet "$url" "$work/clone"
"$work/clone/dev" build
cmake --install "$work/clone/build" --prefix "$work/prefix" >/dev/null
rm -rf "$work/clone"
use_prefix "$work/prefix"
echo "FetchContent works, and so does an install from a clone."
