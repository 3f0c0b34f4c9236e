#!/usr/bin/env bash
# usage: compile_errors.sh COMPILER FLAG...
# Each misuse of the templates must fail to compile, with few errors, of which the first says why. The
# right use must compile.
set -euo pipefail
compiler=("$@")

# What all the programs share is compiled once.
work=$(mktemp --directory)
trap 'rm -r "$work"' EXIT
printf '#include "%s"\n' orrery/client.h support/farm.h >"$work/shared.h"
"${compiler[@]}" -std=c++20 -x c++-header "$work/shared.h" -o "$work/shared.h.gch"

compile() {
  "${compiler[@]}" -std=c++20 -fsyntax-only -include "$work/shared.h" -x c++ - 2>&1 <<END
using namespace orrery;
using namespace orrery::test;
struct Local { int a; };
struct Unique { std::unique_ptr<int> a; };
struct Listed { std::vector<int> a; };
ORRERY_COMPONENT(Listed, a);
template <class T, int N> struct P { T v[N]; };
${declaration:-}
void Use(World& world, const View& view, RemoteWorld& remote, Ref<Sheep> sheep) { (void)($1); }
END
}

refused() {
  local said
  if said=$(compile "$1") || (($(grep -c 'error:' <<<"$said") > ${most_errors:-3})) ||
    [[ $(grep -m 1 'error:' <<<"$said") != *"$2"* ]]; then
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

refused 'world.Each([](auto&...) {})' "spell out their types"
refused 'world.Each([](std::span<Position>) {})' "for spans, use EachSpan"
refused 'view.Each([](Position&) {})' "a View or const World gives only"
refused 'world.Spawn(Unique{})' "a component must be copyable"
refused 'world.Spawn(Listed{})' "this member can't be a field"
refused 'world.Spawn(sheep, Position{})' "an Entity is not a component"
refused 'remote.Get<Local>(Entity())' "a remote component needs ORRERY_COMPONENT"
refused 'world.Get<Position&>(Entity())' "name the component without &"
refused 'world.Find<const Position&>(sheep)' "name the component without &"
refused 'view.Access<Position>().Set(sheep, {})' "only reads"
# The compiler goes on to complain of the half of the type that it was given.
most_errors=5 declaration='ORRERY_COMPONENT(P<float, 2>, v);' refused 0 "put a type that has a comma in parentheses"
