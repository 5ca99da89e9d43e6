#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them all. Arguments go to configure.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
scripts/build.sh --enable-assertions "$@"
rm -f build/{unit,thread,job}_tests.log
echo 'Building and running the tests, which takes several minutes.'
status=0
# One test program at a time: ranks that wait for each other crawl beside a busy process.
make --directory build --jobs "$(nproc)" --silent check TESTS= >/dev/null &&
  make --directory build --silent check VERBOSE=1 || status=$?
scripts/count-tests.sh "$status" build/{unit,thread,job}_tests.log
