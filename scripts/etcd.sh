# For programs that can't be given port 0.
# shellcheck shell=bash

# Below the range that the system hands out.
port=$((20000 + RANDOM % 10000))

# next_address VARIABLE: sets it to a loopback address where nothing listens.
next_address() {
  while ((++port)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  printf -v "$1" 127.0.0.1:%s "$port"
}
