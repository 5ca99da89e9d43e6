#!/usr/bin/env bash
# Installs the Debian packages that are missing, with sudo unless it runs as root.
#
#   scripts/install-packages.sh [build] [test] [lint] [PACKAGE...]
set -euo pipefail

packages=()
for word in "${@:-build}"; do
  case $word in
    build) packages+=(autoconf automake g++ libcli11-dev libhwloc-dev libopenmpi-dev libpmix-dev
      libtool make nlohmann-json3-dev openmpi-bin pkgconf) ;;
    test) packages+=(gfortran hostname iproute2 libbenchmark-dev libgtest-dev mount) ;;
    lint) packages+=(clang-format-22 clang-tidy-22 git libsimgrid-dev libfftw3-dev libfftw3-mpi-dev shellcheck) ;;
    *) packages+=("$word") ;;
  esac
done

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian. Going on, in case its counterparts of these are installed: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet=2 --option Dpkg::Use-Pty=0)
((EUID == 0)) || apt_get=(sudo "${apt_get[@]}")
echo "Installing ${missing[*]}"
# A third-party source that is out of reach does not matter here.
"${apt_get[@]}" update || true
"${apt_get[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
