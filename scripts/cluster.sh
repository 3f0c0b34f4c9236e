#!/usr/bin/env bash
# usage: cluster.sh BIN_DIRECTORY
# Runs etcd and three nodes on loopback, in a directory that goes when this is stopped.
set -euo pipefail
PATH=$(cd "$1" && pwd):$PATH
unset "${!ORRERY_@}" "${!ETCD_@}"
work=$(mktemp --directory)
nodes=()
etcd_pid=

stop() {
  # A node that was frozen must wake to hear of it. etcd goes last, since they give up their leases.
  kill -CONT "${nodes[@]}" 2>/dev/null || true
  kill "${nodes[@]}" 2>/dev/null || true
  ((${#nodes[@]} == 0)) || wait "${nodes[@]}" 2>/dev/null || true
  kill -KILL "$etcd_pid" 2>/dev/null || true
  wait 2>/dev/null
  rm -r "$work"
}
trap stop EXIT
trap 'exit 0' INT TERM

# shellcheck source=scripts/etcd.sh
source "$(dirname "${BASH_SOURCE[0]}")/etcd.sh"
start_etcd "$work"
etcd_pid=$!

addresses=()
for name in a b c; do
  exec {output}< <(exec orreryd --etcd "$etcd" --blobs "$work/blobs" --node "$name" --listen 127.0.0.1:0 \
    --http-listen 127.0.0.1:0 2>"$work/$name.log")
  nodes+=($!)
  if ! read -r -u "$output" listening || ! read -r -u "$output" explorer; then
    tail "$work/etcd.log" "$work/$name.log" >&2
    exit 1
  fi
  addresses+=("${listening#listening on }")
  echo "node $name: process ${nodes[-1]}, $listening, $explorer"
done
server=$(IFS=, && echo "${addresses[*]}")
echo "export ORRERY_SERVER=$server"
cat >&2 <<END

Paste that line into another terminal, and try \`orrery cluster\`, \`orrery move default b\`, or \`kill -9 ${nodes[0]}\`.
Another node joins with: orreryd --etcd $etcd --blobs $work/blobs --listen 127.0.0.1:0
The logs are in $work. Ctrl-C stops it all, and the worlds go with it.
END
wait "$etcd_pid"
