#!/usr/bin/env bash
# Runs shellcheck, clang-format and clang-tidy on all code, or the last two on the files given. Needs build/.
set -euo pipefail
cd "$(dirname "$0")/.."

files=("$@")
if (($# == 0)); then
  git ls-files -z '*.sh' '*.bash' .ci | xargs -0 shellcheck
  mapfile -t files < <(git ls-files '*.c' '*.h' '*.cpp' '*.hpp')
fi
clang-format-22 --dry-run --Werror "${files[@]}"

sources=()
for file in "${files[@]}"; do [[ $file == *.h || $file == *.hpp ]] || sources+=("tidy/$file"); done
make --directory build --jobs "$(nproc)" --silent --keep-going "${sources[@]}"
