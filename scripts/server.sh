# Runs an orreryd for as long as the script that sources this.
# shellcheck shell=bash

# start_server COMMAND...: sets ORRERY_SERVER and server_pid.
start_server() {
  local line
  exec {server_output}< <(exec "$@" --in-memory --listen 127.0.0.1:0)
  server_pid=$!
  trap stop_server EXIT
  read -r -t 60 -u "$server_output" line
  export ORRERY_SERVER=${line#listening on }
}

stop_server() {
  [[ -n ${server_pid:-} ]] || return 0
  kill "$server_pid" 2>/dev/null || true # Ctrl-C may have reached it first.
  wait "$server_pid"
  server_pid=
}
