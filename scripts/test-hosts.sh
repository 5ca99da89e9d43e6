#!/usr/bin/env bash
# Runs the MPI tests on other Open MPIs, networks, launchers and processors than scripts/test.sh does.
#
#   scripts/test-hosts.sh prefix PREFIX [SOURCE]   the Open MPI there; SOURCE is that release's, if it has no internal headers
#   scripts/test-hosts.sh ucx | ofi                Debian's Open MPI over pml/ucx or mtl/ofi, by TCP
#   scripts/test-hosts.sh slurm                    under srun --mpi=pmix, on two nodes that Debian's Slurm runs here
#   scripts/test-hosts.sh aarch64 COMPILERS        under QEMU; COMPILERS has conda-forge's gxx_impl_linux-aarch64
#
# All but the first need scripts/test.sh to have run, and root.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly tests='Data.*:Reuse.*:Requests.*:Communicators.*:Neighbours.*:Long.*:Soak.*:Learning.Never*:Finalize.*'
readonly shared_cores=(--bind-to none --mca mpi_yield_when_idle 1)
export OMPI_MCA_coll_tutti_strict=1

# FOLDER CONFIGURE-ARGUMENT...
build_in() {
  [[ -x configure ]] || ./autogen.sh
  mkdir -p "$1"
  env --chdir "$1" ../configure --quiet CXXFLAGS=-O0 LTO_FLAGS= "${@:2}"
  make --directory "$1" --jobs "$(nproc)" --silent all mpi_suite mistaken
}

# FOLDER LAUNCHER...: the trace must show that Tutti has served the job.
run_suite() {
  local log=$1/test-hosts.log
  OMPI_MCA_coll_tutti_trace=1 timeout 900 tests/cluster.sh "${hosts:-2}" "${@:2}" "$1/tutti" run "$1/mpi_suite" \
    --gtest_filter="$tests${more_tests-}" --soak-calls=300 2>"$log" || { grep --invert-match " -> " "$log"; return 1; }
  grep --quiet 'tutti: allreduce mode=blocking' "$log"
}

on_prefix() {
  local folder=$PWD/build-host-${1##*/} more_tests=':Devices.*'
  build_in "$folder" OMPI_INFO="$1/bin/ompi_info" LDFLAGS="-Wl,-rpath,$1/lib" ${2:+--with-ompi-source="$2"}
  run_suite "$folder" "$1/bin/mpirun" -H n1:2,n2:2 "${shared_cores[@]}" --mca pml ob1
  more_tests+=':LargeCounts.*'
  run_suite "$folder" "$1/bin/mpirun" -H n1:2 --mca pml ob1
}

over_network() { run_suite "$PWD/build" mpirun -H n1:2,n2:2 "${shared_cores[@]}" "$@"; }

under_slurm() {
  scripts/install-packages.sh slurmctld slurmd slurm-client munge
  run_suite "$PWD/build" tests/slurm.sh srun --mpi=pmix --nodes 2 --ntasks 4 --overcommit --export=ALL,OMPI_MCA_mpi_yield_when_idle=1
}

case ${1-} in
  prefix) on_prefix "$(realpath "$2")" "${3:+$(realpath "$3")}" ;;
  ucx) over_network --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=eth0 ;;
  ofi) over_network --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'tcp;ofi_rxm' -x FI_TCP_IFACE=eth0 ;;
  slurm) under_slurm ;;
  *)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
echo "passed: $*"
