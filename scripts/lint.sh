#!/usr/bin/env bash
# Runs shellcheck, clang-format and clang-tidy on all code, or the last two on the files given.
set -euo pipefail
cd "$(dirname "$0")/.."

files=("$@")
if (($# == 0)); then
  git ls-files -z '*.sh' '*.bash' .ci | xargs -0 shellcheck
  mapfile -t files < <(git ls-files '*.c' '*.h' '*.cpp' '*.hpp')
fi
clang-format-22 --dry-run --Werror "${files[@]}"

# A folder of its own, so that it can run beside a build.
if [[ ! -e build-lint/Makefile ]]; then
  [[ -x configure ]] || ./autogen.sh
  mkdir -p build-lint
  env --chdir build-lint ../configure --quiet >/dev/null
fi
sources=()
for file in "${files[@]}"; do [[ $file == *.h || $file == *.hpp ]] || sources+=("$file"); done
goals=("${sources[@]/#/tidy/}")
(($# > 0)) || goals=(tidy "FILES=${sources[*]}")
make --directory build-lint --jobs "$(nproc)" --silent --keep-going "${goals[@]}"
