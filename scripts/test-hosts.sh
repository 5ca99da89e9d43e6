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
  make --directory "$1" --jobs "$(nproc)" --silent
  make --directory "$1" --jobs "$(nproc)" --silent mpi_suite
}

# FOLDER LAUNCHER...: `through` may stand in for `tutti run`. The trace must show that Tutti has served the job.
run_suite() {
  local log=$1/test-hosts.log
  [[ -v through ]] || local through=("$1/tutti" run)
  OMPI_MCA_coll_tutti_trace=1 timeout 900 tests/cluster.sh 2 "${@:2}" "${through[@]}" "$1/mpi_suite" \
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

# Debian's Open MPI for arm64, unpacked in a folder. Only the ranks are emulated: mpirun is this machine's.
on_aarch64() {
  local folder=$PWD/build-host-aarch64 tools=$1/bin/aarch64-conda-linux-gnu
  local root=$folder/root
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$folder/apt"
    -o Dir::State::Status=/dev/null -o Dir::Cache="$folder/apt" -o Debug::NoLocking=1)
  local libraries=$root/usr/lib/aarch64-linux-gnu emulate=(qemu-aarch64-static -L "$root" -E OPAL_DESTDIR="$root")
  scripts/install-packages.sh qemu-user-static
  if [[ ! -d $root ]]; then
    mkdir -p "$folder"/apt/{lists,archives}/partial
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends openmpi-bin libpmix-dev libhwloc-dev libevent-dev libgtest-dev
    env --chdir "$folder/apt/archives" "${apt[@]}" download libopenmpi-dev libcli11-dev nlohmann-json3-dev
    rm "$folder"/apt/archives/libc6-dev_* # the compilers have their own
    for package in "$folder"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done
    find "$root" -lname '/*' -printf '%H%l\0%p\0' | xargs -0 -n 2 ln -sfn
  fi
  printf '#!/bin/sh\nexec %s %s "$@"\n' "${emulate[*]}" "$root/usr/bin/ompi_info" >"$folder/ompi_info"
  chmod +x "$folder/ompi_info"
  PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig build_in "$folder" --host=aarch64-conda-linux-gnu \
    CC="$tools-gcc" CXX="$tools-g++" AR="$tools-ar" NM="$tools-nm" RANLIB="$tools-ranlib" OMPI_INFO="$folder/ompi_info" MPIFORT=false \
    CPPFLAGS="-idirafter $root/usr/include -idirafter $root/usr/include/aarch64-linux-gnu" \
    LDFLAGS=-Wl,--allow-shlib-undefined LIBS="-L$libraries/openmpi/lib -lopen-pal"
  local through=("${emulate[@]}" -E OMPI_MCA_mca_base_component_path="$folder/.libs:$libraries/openmpi/lib/openmpi3")
  # QEMU is too slow for the tests that mostly compute, and has no single copy for a root that does.
  local more_tests='-Data.AnOwnBlock*:Long.*Memory*:Long.*RootComputes'
  run_suite "$folder" mpirun -H n1:3,n2:1 "${shared_cores[@]}" --mca pml ob1 --mca btl self,vader,tcp \
    --mca btl_vader_single_copy_mechanism none
}

case ${1-} in
  prefix) on_prefix "$(realpath "$2")" "${3:+$(realpath "$3")}" ;;
  ucx) over_network --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=eth0 ;;
  ofi) over_network --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'tcp;ofi_rxm' -x FI_TCP_IFACE=eth0 ;;
  slurm) under_slurm ;;
  aarch64) on_aarch64 "$(realpath "$2")" ;;
  *)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
echo "passed: $*"
