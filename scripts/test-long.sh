#!/usr/bin/env bash
# Runs the long tests: jobs of 64 ranks on one host and of 16 hosts x 4, a million random calls, and calls of more than
# 2 GiB, which need about 12 GiB of memory. Arguments go to configure.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
scripts/build.sh "$@"
make --directory build --jobs "$(nproc)" --silent check TESTS= >/dev/null
build/job_tests --gtest_also_run_disabled_tests --gtest_filter='*DISABLED_Long*:*DISABLED_Huge*'
