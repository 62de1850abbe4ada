#!/usr/bin/env bash
# The CPU back end under a sanitizer, built in build-KIND/ or in $CUDAFX_BUILD.
#
#   tests/sanitize.sh address [PATTERN...]      all cases, with AddressSanitizer and UBSan
#   tests/sanitize.sh thread [PATTERN...]       the cases that race, with ThreadSanitizer
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
kind=${1:-}
patterns=("${@:2}")
suites=
case $kind in
  address) sanitizers=address,undefined ;;
  thread)
    sanitizers=thread
    if ((${#patterns[@]} == 0)); then
      patterns=('stress.*' 'mixer_streams.pads*' 'mixer_streams.a_live*')
      suites=stress,mixer_streams
    fi
    ;;
  *) sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2 && exit 2 ;;
esac

export CUDAFX_BUILD=${CUDAFX_BUILD:-$root/build-$kind}
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
export TSAN_OPTIONS=suppressions=$root/tests/thread-suppressions.txt:halt_on_error=1
export LSAN_OPTIONS=suppressions=$root/tests/leak-suppressions.txt:print_suppressions=0
export G_SLICE=always-malloc
export CUDAFX_MEDIA=/nonexistent # whole clips would take half an hour, and reach no other code
# Instrumented vector loops compile slowly, and Highway would make a copy of them for each later form
# of AVX-512. Those have the bits below the first form's.
only_plain_avx512='-DHWY_BROKEN_TARGETS=(HWY_AVX3-1)'
# The examples are left out, since gst-launch can't load a sanitized plugin.
"$root/tools/setup.sh" -Db_sanitize="$sanitizers" -Doptimization=1 -Dcpp_args="-g1 $only_plain_avx512" \
  -Dsuites="$suites" -Dcuda=disabled -Dapply=disabled -Dbenchmark=false

# Nor can GStreamer's scanner. Let it register all the others, and the tests only that one.
GST_PLUGIN_PATH='' GST_REGISTRY_1_0=$CUDAFX_BUILD/registry.bin gst-inspect-1.0 coreelements >/dev/null
GST_REGISTRY_FORK=no exec "$root/tests/run.sh" --cpu "${patterns[@]}"
