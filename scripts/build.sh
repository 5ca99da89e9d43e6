#!/usr/bin/env bash
# Configures build/ with the given arguments and builds there. Without arguments, earlier ones are kept.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-gcc.sh
[[ -x configure ]] || ./autogen.sh
mkdir -p build
cd build
if (($# > 0)) || [[ ! -x config.status ]]; then
  ../configure --quiet "$@"
else
  # Packages may have been installed since.
  ./config.status --quiet --recheck
  ./config.status --quiet
fi
make --jobs "$(nproc)" --silent
