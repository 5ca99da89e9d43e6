#!/usr/bin/env bash
# Runs a GoogleTest program as several processes, because jobs spend much of their time waiting for mpirun.
set -euo pipefail

readonly shards=3
logs=$(mktemp -d)
# Also when interrupted. `make distcheck` removes its own logs, so TUTTI_TEST_LOG can name a copy.
trap 'cat "$logs"/* | tee "${TUTTI_TEST_LOG:-/dev/null}"; rm -r "$logs"' EXIT

processes=()
for ((shard = 0; shard < shards; shard++)); do
  GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard "$@" >"$logs/$shard" 2>&1 &
  processes+=($!)
done
status=0
for process in "${processes[@]}"; do wait "$process" || status=1; done
exit $status
