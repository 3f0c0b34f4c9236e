#!/usr/bin/env bash
# Each kind of wrong include, in a copy of the tree, must be found.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
copy=$(mktemp --directory)
trap 'rm -r "$copy"' EXIT

# found FILE HEADER WORDS
found() {
  rm -rf "${copy:?}"/*
  cp -r core proto server client "$copy"
  mkdir -p "$(dirname "$copy/$1")"
  echo "#include \"$2\"" >>"$copy/$1"
  local said
  if said=$(scripts/layers.py "$copy" 2>&1) || [[ $said != *"$3"* ]]; then
    printf '%s in %s should fail with: %s\n%s\n' "$2" "$1" "$3" "$said" >&2
    exit 1
  fi
}

scripts/layers.py .
found core/src/world/world.cc codec/data.h "core/ may not depend on proto/"
found client/src/client.cc orrery/server.h "client/ may not depend on server/"
found server/src/server.cc storage/state.h "private to core/"
found core/src/storage/state.cc exec/query/select.h "exec/ lies above storage/"
found core/src/other/new.cc orrery/world.h "no place among the LAYERS"
found client/include/orrery/client.h codec/data.h "only installed ones"
found client/include/orrery/client.h grpcpp/grpcpp.h "grpcpp/grpcpp.h, which is only for"
found core/include/orrery/entity.h orrery/world.h "include each other"
found core/include/orrery/world.h orrery/internal/text.h "only installed ones"
found core/include/orrery/internal/unused.h orrery/entity.h "should not be installed"
found client/examples/flock.cc orrery/internal/text.h "an example may include only installed"
