#!/usr/bin/env bash
# What CI cannot do: the GPU cases with no skip, then the kernels under compute-sanitizer.
#
#   tests/gpu.sh [TOOL...]      by default memcheck, racecheck and synccheck
#
# With $CUDAFX_BUILD set, that build is used as it is.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
[[ -n ${CUDAFX_BUILD:-} ]] || "$root/tools/setup.sh" -Dcuda=enabled
export CUDAFX_BUILD=${CUDAFX_BUILD:-$root/build} CUDAFX_SOURCE=$root
export GST_PLUGIN_PATH=$CUDAFX_BUILD/gst
tests=("$CUDAFX_BUILD/tests/cudafx-tests" --cuda --no-skip)

# Between them, these launch every kernel.
kernel_cases=(
  'blur.every_format*' 'blur.wide*' 'blur.radius*' 'redact.zones*' 'redact.pixel*' 'redact.back*'
  'convert.every_input*' 'split.*' 'downsample.whole*' 'downsample.any*' 'downsample.alpha*'
  'composite.pairs*' 'composite.anaglyph*' 'composite.grids*' 'seamcarve.exact_is*'
  'seamcarve.exact_breaks*' 'seamcarve.exact_at*' 'seamcarve.protected*' 'seamcarve_live.both*'
)

"${tests[@]}"
(($#)) || set -- memcheck racecheck synccheck
for tool in "$@"; do
  echo "compute-sanitizer --tool $tool"
  compute-sanitizer --tool "$tool" --error-exitcode 1 "${tests[@]}" "${kernel_cases[@]}"
done
