#!/usr/bin/env bash
# Sums up GoogleTest logs as "N passed, N failed", and fails unless all is well. What the failed tests printed
# comes just before, where a log that is cut short still shows it.
#
#   scripts/count-tests.sh STATUS LOG...
#
# STATUS is the exit status of the run, so that a failure outside any test, such as a build error, counts too.
set -uo pipefail

status=$1
shift
cat "$@" | awk -v status="$status" '
  /^\[ RUN      \] /           { started++; failures = failures running; running = $0 "\n"; next }
  running                      { running = running $0 "\n" }
  /^\[  FAILED  \] .* ms\)$/   { failures = failures running; running = "" }
  /^\[       OK \] /           { passed++; running = "" }
  /^\[  SKIPPED \] .* ms\)$/   { skipped++; running = ""; print "skipped " $4 ": " previous_text }
  NF && !/^\[/                 { previous_text = $0 }
  END {
    failed = started - passed - skipped
    if (failed == 0 && (status != 0 || passed == 0)) failed = 1
    printf "%s%s%d passed, %d failed\n", failures, running, passed, failed
    exit failed > 0
  }'
