#!/usr/bin/env bash
# Compiles the kernels with another nvcc, by default the oldest that is supported, in build-nvcc-VERSION/.
#
#   tests/toolkit.sh [VERSION]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
version=${1:-12.0}
build=$root/build-nvcc-$version
# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
install_missing "${build_packages[@]}"

# Toolkits differ in the C++ that they accept, and optimising the machine code only takes time.
export NVCC_APPEND_FLAGS=-Xptxas=-O0
[[ -f $build/build.ninja ]] || "$root/tools/with-cuda.sh" "$version" \
  meson setup "$build" "$root" -Dcuda=enabled -Dwerror=true -Dgpu_archs=90 -Dtests=disabled >&2
mapfile -t kernels < <(ninja -C "$build" -t targets all | grep -o '^[^:]*\.cu\.o')
ninja -C "$build" "${kernels[@]:?the build has no kernels}" >&2
echo "nvcc $version compiles all ${#kernels[@]} files of kernels"
