#!/usr/bin/env bash
# Builds the image `orrery`, and checks a server in it with the CLI in it. It uses Docker if an
# engine answers. Otherwise it uses buildah, as root, on a base made from this machine's Debian
# mirror.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh

# Each engine has: build; run_bare, a server with no settings; start, one with a token on the one
# volume; inside COMMAND..., beside that server; stop, by SIGTERM, with the server's status; clean.

docker_build() {
  docker build --tag orrery .
  volume=$(docker volume create)
}
docker_run_bare() { docker run --rm orrery; }
docker_start() {
  container=$(docker run --detach --read-only --env ORRERY_TOKEN=secret --volume "$volume:/var/lib/orrery" orrery \
    --http-listen "127.0.0.1:$http_port")
}
docker_inside() { docker exec "$container" "$@"; }
docker_stop() {
  docker stop --time 30 "$container" >/dev/null
  local status
  status=$(docker wait "$container")
  docker rm "$container" >/dev/null
  return "$status"
}
docker_clean() {
  docker rm --force "${container:-}" &>/dev/null || true
  docker volume rm "$volume" >/dev/null
}

buildah() { command buildah --storage-driver vfs "$@"; }

make_base() {
  local mirror root base authorities=/usr/local/share/ca-certificates
  mkdir -p "$authorities"
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
  root=$(mktemp --directory)
  # apt's settings and the local CAs go along, since a mirror of Debian or npm may need them.
  mmdebstrap --quiet --mode=root --variant=apt --setup-hook='sync-in /etc/apt/apt.conf.d /etc/apt/apt.conf.d' \
    --customize-hook="chroot \"\$1\" mkdir -p $authorities" --customize-hook="sync-in $authorities $authorities" \
    bookworm "$root/base.tar" "$mirror"
  base=$(buildah from scratch)
  buildah add --quiet "$base" "$root/base.tar" / >/dev/null
  buildah commit --quiet --rm "$base" orrery-base >/dev/null
  rm -r "$root"
}

buildah_build() {
  need buildah mmdebstrap
  buildah inspect --type image localhost/orrery-base >/dev/null 2>&1 || make_base
  buildah bud --isolation chroot --format docker --pull-never --build-arg BASE=localhost/orrery-base --tag orrery .
  container=$(buildah from --pull-never localhost/orrery)
  volume=$(mktemp --directory)
  chown 7411:7411 "$volume"
}
buildah_run_bare() { buildah run --isolation chroot "$container" -- orreryd; }
buildah_start() {
  # There is no network namespace here, so the server must stay on loopback.
  local line
  exec {output}< <(buildah run --isolation chroot --env ORRERY_TOKEN=secret --volume "$volume:/var/lib/orrery" \
    "$container" -- sh -c "echo \$\$ && exec orreryd --listen 127.0.0.1:0 --http-listen 127.0.0.1:$http_port")
  runner=$!
  read -r -t 60 -u "$output" pid
  read -r -t 60 -u "$output" line
  address=${line#listening on }
}
buildah_inside() {
  buildah run --isolation chroot --env ORRERY_TOKEN=secret --env "ORRERY_SERVER=$address" "$container" -- "$@"
}
buildah_stop() {
  kill "$pid"
  pid=
  wait "$runner"
}
buildah_clean() {
  [[ -z ${pid:-} ]] || buildah_stop
  buildah rm "$container" >/dev/null
  rm -r "$volume"
}

http_port=$((20000 + RANDOM % 10000))
engine=buildah
! docker info >/dev/null 2>&1 || engine=docker
inside() { "${engine}_inside" "$@"; }

start() {
  "${engine}_start"
  for _ in $(seq 100); do
    inside orrery health >/dev/null 2>&1 && break
    sleep 0.2
  done
}

# refuses WORDS COMMAND...
refuses() {
  local said
  ! said=$("${@:2}" 2>&1) && grep -F "$1" <<<"$said"
}

"${engine}_build"
trap '"${engine}_clean"' EXIT
refuses "Set ORRERY_TOKEN" "${engine}_run_bare"
start
[[ $(inside id -u) != 0 ]]
refuses "needs a token" inside env -u ORRERY_TOKEN orrery stats
inside bash -c "exec 3<>/dev/tcp/127.0.0.1/$http_port; printf 'GET / HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3; grep -q explorer.js <&3"
inside orrery exec 'CREATE COMPONENT Position (x f32, y f32); SPAWN 1000 OF Position {x: index}'
"${engine}_stop"
start
[[ $(inside orrery -o json query 'SELECT sum(Position.x) AS x') == '{"x": 499500}' ]]
"${engine}_stop"
echo "The image needs a token, doesn't run as root, has the explorer, stops cleanly on SIGTERM, and keeps its data."
