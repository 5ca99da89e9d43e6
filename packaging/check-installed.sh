#!/usr/bin/env bash
# Runs a job with a rule file on an installed Tutti.
#
#   check-installed.sh MPIRUN TUTTI RULES PROGRAM
set -euo pipefail

output=$(timeout 60 "$1" --allow-run-as-root --oversubscribe -n 2 --mca coll_tutti_trace 1 \
  --mca coll_tuned_dynamic_rules_filename "$3" "$2" run "$4" 2>&1) || true
echo "$output"
grep --quiet 'tutti: bcast .* -> shm .*segment=32K (.*site.rules:' <<<"$output"
grep --quiet 'pi is 3.141592654' <<<"$output"
