#!/usr/bin/env bash
# Sets up, builds and runs the tests.
#
#   tests/run.sh [--no-skip] [--cpu | --cuda] [--soak] [-DOPTION=VALUE...] [PATTERN...]
#
# --no-skip makes a skipped case a failure, and --soak runs the long cases instead of the others.
# A PATTERN is a glob such as 'blur.*'. With no argument but options for the build, tests/files.sh runs too.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export CUDAFX_BUILD=${CUDAFX_BUILD:-$root/build}

options=()
arguments=()
for argument in "$@"; do
  if [[ $argument == -D* ]]; then options+=("$argument"); else arguments+=("$argument"); fi
done
"$root/tools/setup.sh" "${options[@]}"

export GST_PLUGIN_PATH=$CUDAFX_BUILD/gst GST_REGISTRY_1_0=$CUDAFX_BUILD/registry.bin CUDAFX_SOURCE=$root
status=0
"$CUDAFX_BUILD/tests/cudafx-tests" "${arguments[@]}" || status=$?
if ((${#arguments[@]} == 0)) && [[ -x $CUDAFX_BUILD/apply/cudafx-apply ]]; then
  "$root/tests/files.sh" || status=$?
fi
exit "$status"
