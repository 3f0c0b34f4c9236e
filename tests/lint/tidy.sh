#!/usr/bin/env bash
# Files that are linted as one must each be held to every check, at their own lines, and a pass must
# not outlive a change to a header.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
work=$(mktemp --directory)
trap 'rm -r "$work"' EXIT
mkdir "$work/core" "$work/build"
cat >"$work/build/compile_commands.json" <<END
[{"file": "$work/core/a.cc", "command": "c++ -Wall -o x.dir/a.o -c a.cc"},
 {"file": "$work/core/b.cc", "command": "c++ -Wall -o x.dir/b.o -c b.cc"}]
END

tidy() {
  scripts/tidy.py "$work/build" "$work"/core/*.cc 2>&1
}

# found FILE LINE WORDS: the files pass, and don't once FILE ends in LINE.
found() {
  printf '#pragma once\nnamespace n {\nint Shared();\n}\n' >"$work/core/shared.h"
  printf '#include "shared.h"\nusing n::Shared;\nint A() { return Shared(); }\n' >"$work/core/a.cc"
  printf '#include "shared.h"\n' >"$work/core/b.cc"
  tidy
  echo "$2" >>"$work/core/$1"
  local said
  if said=$(tidy) || [[ $said != *"$3"* ]]; then
    printf '%s in %s should fail with: %s\n%s\n' "$2" "$1" "$3" "$said" >&2
    exit 1
  fi
}

found a.cc 'class lower {};' "core/a.cc:4:7: error: invalid case style"
found b.cc 'static void Idle() {}' "core/b.cc:2:13: error: unused function"
found b.cc 'using n::Shared;' "core/b.cc:2: error: using Shared is unused"
found shared.h 'class lower {};' "core/shared.h:5:7: error: invalid case style"

# A header by itself is checked through a source.
said=$(scripts/tidy.py "$work/build" "$work/core/shared.h" 2>&1) || true
if [[ $said != *"invalid case style"* ]]; then
  printf 'shared.h by itself should fail for its case style\n%s\n' "$said" >&2
  exit 1
fi
