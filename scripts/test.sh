#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them all. Arguments go to configure.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
scripts/build.sh "$@"
rm -f build/{unit,job}_tests.log
status=0
make --directory build --jobs "$(nproc)" --silent check VERBOSE=1 || status=$?
scripts/count-tests.sh "$status" build/{unit,job}_tests.log
