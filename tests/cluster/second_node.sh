#!/usr/bin/env bash
# usage: second_node.sh --listen ADDRESS --data-dir DIRECTORY
# Stands in for an orreryd. It is the second node of a new cluster, so the first owns `default`.
set -euo pipefail
trap 'kill -KILL $(jobs -p) 2>/dev/null; wait 2>/dev/null' EXIT
trap 'exit 0' TERM

# shellcheck source=scripts/etcd.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/etcd.sh"
start_etcd "$4"
node=("$ORRERY_BIN_DIR/orreryd" --etcd "$etcd" --blobs "$4/blobs" --lease 1m)
mkfifo "$4/first"
"${node[@]}" --listen 127.0.0.1:0 >"$4/first" &
read -r <"$4/first"
"${node[@]}" --listen "$2" &
wait
