#!/usr/bin/env bash
# Runs a command with another nvcc first on the PATH, which micromamba installs from conda-forge in
# build-cuda-VERSION/.
#
#   CUDAFX_BUILD=$PWD/build-old tools/with-cuda.sh 12.0 tests/run.sh
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
(($# >= 2)) || { sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2 && exit 2; }
prefix=$root/build-cuda-$1

if [[ ! -x $prefix/bin/nvcc ]]; then
  echo "Installing nvcc $1 from conda-forge in $prefix" >&2
  micromamba create -y -p "$prefix" -c conda-forge cuda-{nvcc-impl,nvcc-tools,cudart-dev,cudart-static}"=$1" >&2
fi
PATH=$prefix/bin:$PATH exec "${@:2}"
