#!/usr/bin/env bash
# Installs what Tutti needs, builds it, and runs a small job with a rule file. Arguments go to configure.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
scripts/build.sh "$@"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
job=(mpirun -n 2 --oversubscribe --mca coll_tuned_dynamic_rules_filename examples/site.rules)
show cat examples/site.rules
show "${job[@]}" --mca coll_tutti_trace 1 build/tutti run build/examples/pi
show "${job[@]}" build/tutti bench allreduce iallreduce bcast --modes blocking --sizes 8,4K,256K,4M
show build/tutti explain --rules examples/site.rules allreduce --nodes 16 --ppn 32 --bytes 4M
