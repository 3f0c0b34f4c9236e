#!/usr/bin/env bash
# usage: demo.sh BIN_DIRECTORY
set -euo pipefail
PATH=$(cd "$1" && pwd):$PATH
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset "${!ORRERY_@}"

# shellcheck source=scripts/server.sh
source scripts/server.sh

show() {
  local word line=\$
  for word in "$@"; do
    [[ $word == *\ * ]] && line+=" \"$word\"" || line+=" $word"
  done
  printf '\n%s\n' "$line"
  "$@"
}

start_server orreryd
echo "orreryd is listening on $ORRERY_SERVER"

show solar_system "$ORRERY_SERVER"
show orrery query "SELECT name, round(distance(Position, @Sun->Position), 3) AS au ORDER BY au"

show orrery exec -f client/examples/asteroids.orr
show orrery tick 100 --dt 0.01
show orrery query "SELECT floor(2 * distance(Position, @Sun->Position)) / 2 AS au, count(*) AS asteroids WITH Asteroid GROUP BY au ORDER BY au"
show orrery stats
show orrery plot "SELECT Position.x, Position.y WITH Asteroid"
echo
