#!/usr/bin/env bash
# usage: check.sh BIN_DIRECTORY
# Gives deploy/ to the real tools: Compose, a Prometheus that scrapes a server, and a Kubernetes API
# server. All of them listen on loopback only.
set -euo pipefail
PATH=$(cd "$1" && pwd):$PATH
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
unset "${!ORRERY_@}"
export no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
work=$(mktemp --directory)
trap 'kill -KILL $(jobs -p) 2>/dev/null; wait 2>/dev/null; rm -r "$work"' EXIT

# shellcheck source=scripts/etcd.sh
source scripts/etcd.sh

# await LOG COMMAND...
await() {
  for _ in $(seq 240); do
    "${@:2}" >/dev/null 2>&1 && return
    sleep 0.5
  done
  tail -n 20 "$1" >&2
  return 1
}

check_compose() {
  local file
  for file in deploy/compose/*.yaml; do
    ORRERY_TOKEN=secret docker-compose --file "$file" config --quiet
    if docker-compose --file "$file" config --quiet 2>/dev/null; then
      echo "$file took a server without a token" >&2
      return 1
    fi
  done
  echo "Compose: valid, and needs a token"
}

check_prometheus() {
  local server metrics prometheus name
  promtool check config deploy/prometheus/{prometheus,cluster}.yml >/dev/null
  promtool test rules tests/deploy/alerts_test.yml >/dev/null
  next_address server
  next_address metrics
  next_address prometheus
  # A node has all the metrics of a server on its own, and this one is a standby too.
  local node=(orreryd --etcd "$etcd" --blobs "$work/blobs" --lease 1m)
  "${node[@]}" --listen "$server" --metrics-listen "$metrics" &>"$work/orreryd.log" &
  await "$work/orreryd.log" orrery -s "$server" exec 'CREATE COMPONENT P; SPAWN 42 OF P'
  "${node[@]}" --listen 127.0.0.1:0 --node other &>"$work/other.log" &
  orrery -s "$server" create second >/dev/null
  await "$work/other.log" orrery -s "$server" move second other
  await "$work/other.log" bash -c "curl -fsS http://$metrics/metrics | grep orrery_cluster_standby_lag"
  curl -fsS "http://$metrics/metrics" >"$work/page"
  # The library adds some of its own, whose names promtool frowns on.
  grep -v exposer_ "$work/page" | promtool check metrics
  grep -oh 'orrery_[a-z_]*' deploy/prometheus/alerts.yml docs/{operations,cluster}.md | while read -r name; do
    grep -q "^$name" "$work/page" || { echo "the server has no metric $name" >&2 && exit 1; }
  done

  cp deploy/prometheus/* "$work"
  sed -i "s/orreryd:9411/$metrics/; s/15s/1s/" "$work/prometheus.yml"
  prometheus --config.file "$work/prometheus.yml" --storage.tsdb.path "$work/tsdb" \
    --web.listen-address "$prometheus" &>"$work/prometheus.log" &
  await "$work/prometheus.log" bash -c \
    "promtool query instant http://$prometheus orrery_entities | grep -F 'world=\"default\"} => 42 '"
  echo "Prometheus: the rules pass their tests, and it scraped a server"
}

check_kubernetes() {
  local api folder
  next_address api
  openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
  echo check,check,1,system:masters >"$work/tokens.csv"
  kube-apiserver --etcd-servers "http://$etcd" --bind-address 127.0.0.1 --secure-port "${api#*:}" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 127.1.0.0/24 \
    --cert-dir "$work/certs" --token-auth-file "$work/tokens.csv" --service-account-issuer check \
    --service-account-key-file "$work/accounts.key" --service-account-signing-key-file "$work/accounts.key" \
    &>"$work/api.log" &
  local kubectl=(kubectl --kubeconfig /dev/null --cache-dir "$work/cache" --server "https://$api" --token check
    --certificate-authority "$work/certs/apiserver.crt")
  await "$work/api.log" "${kubectl[@]}" apply --filename deploy/kubernetes/namespace.yaml
  # A pod that falls short of the namespace's security level is a warning.
  for folder in deploy/kubernetes deploy/kubernetes-cluster; do
    "${kubectl[@]}" apply --kustomize "$folder" --dry-run=server --validate=strict --warnings-as-errors
  done
  echo "Kubernetes: valid, at the restricted level"
}

start_etcd "$work"
check_compose
check_prometheus
check_kubernetes
