#!/usr/bin/env bash
# clang-format, clang-tidy and shellcheck, over a build that is already configured.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${CUDAFX_BUILD:-build}
# shellcheck source=tools/packages.sh
source tools/packages.sh
install_missing git clang-format-19 clang-tidy-19 shellcheck

git ls-files -z '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources
# Clang can't parse current CUDA headers, so .cu files are left to nvcc's warnings.
run-clang-tidy-19 -p "$build" -quiet -j "$(nproc)" 2>&1 | { grep -v 'warnings\? generated\|^$\|^\[' || true; }
