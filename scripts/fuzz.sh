#!/usr/bin/env bash
# usage: fuzz.sh BUILD_DIRECTORY SECONDS
# Runs the fuzzers side by side. Their corpora, logs and findings stay in the build directory.
set -euo pipefail
build=$1
declare -A pids

for target in statement request snapshot; do
  mkdir -p "$build/corpus/$target"
  "$build/bin/${target}_fuzzer" -close_fd_mask=2 -max_total_time="$2" -max_len=2048 -timeout=20 -print_final_stats=1 \
    -dict=tests/fuzz/words.dict -artifact_prefix="$build/$target-" "$build/corpus/$target" \
    tests/fuzz/seeds >"$build/$target.log" 2>&1 &
  pids[$target]=$!
done

status=0
for target in "${!pids[@]}"; do
  if wait "${pids[$target]}"; then
    echo "$target: no finding; $(grep '^Done' "$build/$target.log")"
  else
    tail -n 60 "$build/$target.log"
    status=1
  fi
done
exit $status
