# Starts etcd, and finds ports for other programs that can't be given port 0.
# shellcheck shell=bash

# Below the range that the system hands out.
port=$((20000 + RANDOM % 10000))
etcd=

# next_address VARIABLE: sets it to a loopback address where nothing listens.
next_address() {
  while ((++port)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  printf -v "$1" 127.0.0.1:%s "$port"
}

# start_etcd DIRECTORY: one member, as a job that Ctrl-C doesn't reach. It sets `etcd` to its address.
start_etcd() {
  local peers
  next_address etcd
  next_address peers
  setsid etcd --data-dir "$1/etcd" --listen-client-urls "http://$etcd" --advertise-client-urls "http://$etcd" \
    --listen-peer-urls "http://$peers" --initial-advertise-peer-urls "http://$peers" \
    --initial-cluster "default=http://$peers" &>"$1/etcd.log" &
}
