#!/usr/bin/env bash
# usage: kind_errors.sh COMPILER FLAG...
# Each misuse of a kind must fail to compile, and say why. The right use must compile.
set -euo pipefail
compiler=("$@")

compile() {
  "${compiler[@]}" -std=c++20 -fsyntax-only -x c++ - 2>&1 <<END
#include "support/farm.h"
using namespace orrery;
using namespace orrery::test;
void Use(World& world, Ref<Sheep> sheep) { (void)($1); }
END
}

refused() {
  local said
  if said=$(compile "$1") || [[ $said != *"$2"* ]]; then
    printf '%s\nshould fail with: %s\n%s\n' "$1" "$2" "$said" >&2
    exit 1
  fi
}

compile 'world.At<Energy>(sheep), world.Remove<Burning>(sheep), world.Spawn(Sheep{}, Position{})'
refused 'world.Get<Velocity>(sheep)' "this component is not in the entity's kind"
refused 'world.Spawn(Sheep{}, Position{}, Frozen{})' "this component is not in the entity's kind"
refused 'world.Spawn(Sheep{}, Energy{})' "the kind requires a component that this spawn leaves out"
refused 'world.Remove<Position>(sheep)' "kind requires this component"
refused 'world.At<Burning>(sheep)' "optional in the entity's kind"
