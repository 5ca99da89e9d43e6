#!/usr/bin/env bash
# Installs GCC 16 unless it is on PATH: the distribution's, or else conda-forge's, in build-gcc/, where configure
# finds it.
#
#   scripts/install-gcc.sh [FOLDER]
#
# With a FOLDER it installs conda-forge's there in any case. The compilers are then in FOLDER/wrappers.
set -euo pipefail
readonly scripts=${0%/*}
readonly folder=${1:-$scripts/../build-gcc}

[[ ! -x $folder/wrappers/g++-16 ]] || exit 0
if (($# == 0)); then
  for compiler in g++-16 g++; do
    version=$($compiler -dumpversion 2>/dev/null) && ((${version%%.*} >= 16)) && exit 0
  done
  if apt-cache show g++-16 &>/dev/null; then exec "$scripts/install-packages.sh" g++-16; fi
fi

if ! command -v micromamba >/dev/null; then
  echo 'Tutti needs GCC 16, which this distribution lacks. Put it on PATH, or install micromamba and run this' \
    "again to get conda-forge's." >&2
  exit 1
fi

echo 'Installing GCC 16 from conda-forge'
machine=$(uname -m)
readonly platform=linux-${machine/x86_64/64}
# Without its dependencies, which include a C library: Tutti must be built against the system's, as Open MPI is.
micromamba create --quiet --yes --prefix "$(realpath --canonicalize-missing "$folder")" --override-channels \
  --channel conda-forge --no-deps {gcc_impl,gxx_impl,libgcc-devel,libstdcxx-devel}_"$platform"=16 \
  {libgcc,libgomp,libsanitizer,libstdcxx}=16 {binutils,ld}_impl_"$platform" >/dev/null

mkdir -p "$folder/wrappers"
for compiler in gcc g++; do
  cat >"$folder/wrappers/$compiler-16" <<END
#!/bin/sh
exec "\${0%/*}/../bin/$machine-conda-linux-gnu-$compiler" --sysroot=/ "\$@"
END
  chmod +x "$folder/wrappers/$compiler-16"
done
