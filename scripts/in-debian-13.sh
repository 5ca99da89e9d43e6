#!/usr/bin/env bash
# Runs a command in Debian 13, with Open MPI 5.0 and GCC 16, and this checkout at /tutti. Makes that system in
# build-debian-13/ on first use. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly root=$PWD/build-debian-13

if ((EUID != 0)); then exec sudo scripts/in-debian-13.sh "$@"; fi

# The mounts vanish with the namespace. Test hosts need the root folder to be a mount point.
enter() {
  # shellcheck disable=SC2016
  unshare --mount sh -ec '
    mount --bind "$0" "$0"
    for folder in /dev /proc /sys; do mount --rbind $folder "$0$folder"; done
    mount --bind . "$0/tutti"
    exec chroot "$0" env --ignore-environment --chdir=/tutti HOME=/root \
      PATH=/opt/gcc-16/wrappers:/usr/sbin:/usr/bin "$@"
  ' "$root" "$@"
}

if [[ ! -e $root/ready ]]; then
  scripts/install-packages.sh debootstrap
  rm -rf --one-file-system "$root"
  debootstrap --variant=minbase trixie "$root" >/dev/null
  mkdir "$root/tutti"
  cp /etc/hosts "$root/etc/hosts"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/throw-away"
  enter scripts/install-packages.sh build test
  touch "$root/ready"
fi
# Debian 13 has no GCC 16.
scripts/install-gcc.sh "$root/opt/gcc-16"
enter "$@"
