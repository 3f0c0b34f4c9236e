#!/usr/bin/env bash
# usage: replicates.sh [COUNT [TICKS]] >runs.csv
# Runs the epidemic 30 times, from one start but with a seed each, and writes the time series as CSV.
set -euo pipefail
base=epidemic-$$
orrery create "$base" >/dev/null
trap 'orrery drop --yes "$base-run" &>/dev/null || true; orrery drop --yes "$base" >/dev/null' EXIT
orrery -w "$base" exec -f "$(dirname "${BASH_SOURCE[0]}")/epidemic.orr" >/dev/null

for seed in $(seq "${1:-30}"); do
  orrery fork "$base" "$base-run" --seed "$seed" >/dev/null
  # Only the first keeps its header.
  orrery -w "$base-run" -o csv tick "${2:-150}" --select "SELECT $seed AS seed, tick,
      count_if(has(Susceptible)) AS susceptible, count_if(has(Infected)) AS infected,
      count_if(has(Recovered)) AS recovered" | tail -n +$((seed == 1 ? 1 : 2))
  orrery drop --yes "$base-run" >/dev/null
done
