#!/usr/bin/env bash
# Sums up GoogleTest logs as "N passed, N failed", and fails unless all is well.
#
#   scripts/count-tests.sh STATUS LOG...
#
# STATUS is the exit status of the run, so that a failure outside any test, such as a build error, counts too.
set -uo pipefail

status=$1
shift
cat "$@" | awk -v status="$status" '
  /^\[ RUN      \] /           { started++ }
  /^\[       OK \] /           { passed++ }
  /^\[  SKIPPED \] .* ms\)$/   { skipped++; print "skipped " $4 ": " previous_text }
  NF && !/^\[/                 { previous_text = $0 }
  END {
    failed = started - passed - skipped
    if (failed == 0 && (status != 0 || passed == 0)) failed = 1
    printf "%d passed, %d failed\n", passed, failed
    exit failed > 0
  }'
