#!/usr/bin/env bash
# Builds the image `orrery`, starts a server in it, and queries that with the CLI in it. It uses
# Docker if an engine answers. Otherwise it uses buildah, as root, on a base made from this
# machine's Debian mirror.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh

# check COMMAND...: the command runs a program beside the server.
check() {
  for _ in $(seq 100); do
    "$@" orrery health >/dev/null 2>&1 && break
    sleep 0.2
  done
  "$@" orrery exec 'CREATE COMPONENT Position (x f32, y f32); SPAWN 1000 OF Position {x: index}'
  [[ $("$@" orrery -o json query 'SELECT sum(Position.x) AS x') == '{"x": 499500}' ]]
  [[ $("$@" id -u) != 0 ]]
  "$@" orrery stats
  echo "The image works, and doesn't run as root."
}

with_docker() {
  docker build --tag orrery .
  container=$(docker run --detach --rm orrery)
  trap 'docker stop "$container" >/dev/null' EXIT
  check docker exec "$container"
}

buildah() { command buildah --storage-driver vfs "$@"; }

make_base() {
  local mirror root base
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
  root=$(mktemp --directory)
  # apt's settings go along, since a mirror may need a proxy.
  mmdebstrap --quiet --mode=root --variant=apt --setup-hook='sync-in /etc/apt/apt.conf.d /etc/apt/apt.conf.d' \
    bookworm "$root/base.tar" "$mirror"
  base=$(buildah from scratch)
  buildah add --quiet "$base" "$root/base.tar" / >/dev/null
  buildah commit --quiet --rm "$base" orrery-base >/dev/null
  rm -r "$root"
}

with_buildah() {
  need buildah mmdebstrap
  buildah inspect --type image localhost/orrery-base >/dev/null 2>&1 || make_base
  buildah bud --isolation chroot --format docker --pull-never --build-arg BASE=localhost/orrery-base --tag orrery .
  container=$(buildah from --pull-never localhost/orrery)
  # There is no network namespace here, so the server must stay on loopback.
  local pid line
  exec {output}< <(buildah run --isolation chroot "$container" -- \
    sh -c 'echo $$ && exec orreryd --listen 127.0.0.1:0')
  read -r -t 60 -u "$output" pid
  # shellcheck disable=SC2064
  trap "kill $pid; wait; buildah rm $container >/dev/null" EXIT
  read -r -t 60 -u "$output" line
  check buildah run --isolation chroot --env "ORRERY_SERVER=${line#listening on }" "$container" --
}

if docker info >/dev/null 2>&1; then with_docker; else with_buildah; fi
