#!/usr/bin/env bash
# usage: explore.sh BIN_DIRECTORY
# Serves the example worlds, in memory, until it is stopped.
set -euo pipefail
PATH=$(cd "$1" && pwd):$PATH
cd "$(dirname "${BASH_SOURCE[0]}")/../client/examples"
http=${ORRERY_HTTP_LISTEN:-127.0.0.1:0}
unset "${!ORRERY_@}"

# shellcheck source=scripts/server.sh
source ../../scripts/server.sh

# example WORLD RATE DT FILE...
example() {
  orrery create "$1"
  cat "${@:4}" | orrery -w "$1" exec -f -
  orrery -w "$1" run --rate "$2" --dt "$3"
} >/dev/null

start_server orreryd --http-listen "$http"
read -r -u "$server_output" explorer
example asteroids 30 0.005 sun.orr asteroids.orr
example epidemic 1 1 epidemic.orr
example flocking 30 1 in_turn/flocking.orr
example moons 30 0.1 in_turn/transforms.orr
example schelling 1 1 schelling.orr
example sugarscape 5 1 in_turn/sugarscape.orr
example wolves 10 1 wolves.orr

echo "listening on $ORRERY_SERVER"
echo "$explorer"
echo "Open that in a browser. Ctrl-C stops the server, and its worlds go with it." >&2
trap 'exit 0' INT TERM
wait "$server_pid"
