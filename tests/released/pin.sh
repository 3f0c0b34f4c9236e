#!/usr/bin/env bash
# usage: pin.sh FORMAT
# Makes tests/formats/FORMAT for a release, from the build that `./dev test` left.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
PATH=$PWD/build/unpacked/usr/bin:$PATH

export ORRERY_KEEP_FORMAT_IN=$PWD/tests/formats/$1
mkdir "$ORRERY_KEEP_FORMAT_IN"
build/bin/network_tests --gtest_filter='Formats.*ThisBuildWrites'
build/bin/cluster_tests --gtest_filter='ClusterFormats.*ThisBuildWrites'
cp build/tests/protocol.binpb "$ORRERY_KEEP_FORMAT_IN"
/usr/bin/python3 -B tests/released/record.py build/bin/orreryd "$ORRERY_KEEP_FORMAT_IN/calls.jsonl" \
  "tests/released/workload_$1.sh" build/bin >/dev/null
