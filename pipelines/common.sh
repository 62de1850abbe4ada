# shellcheck shell=bash
# Sourced by the examples: the build, and cudafx-apply from it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# This one option is for cudafx-apply, and is taken out of the script's own arguments.
allowance=()
words=()
for word in "$@"; do
  if [[ $word == --allow-unhidden ]]; then allowance=("$word"); else words+=("$word"); fi
done
set -- "${words[@]}"

# Builds just the plugin, cudafx-apply and $also_needs, unless $CUDAFX_BUILD names a build to use as it is.
use_build() {
  build=${CUDAFX_BUILD:-$root/build}
  if [[ -z ${CUDAFX_BUILD:-} ]]; then
    local options=()
    if [[ ! -f $build/build.ninja ]] && ! nvidia-smi -L &>/dev/null; then
      echo "There is no GPU, so this builds for the CPU only. tools/setup.sh -Dcuda=enabled changes that." >&2
      options=(-Dcuda=disabled)
    fi
    CUDAFX_TARGETS="gstcudafx cudafx-apply ${also_needs:-}" "$root/tools/setup.sh" "${options[@]}"
  fi
  export GST_PLUGIN_PATH=$build/gst${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH} PATH=$build/apply:$PATH
}

# begin LEAST MOST "$@": prints the script's opening comment unless there are that many arguments.
begin() {
  if (($# - 2 < $1 || $# - 2 > $2)); then
    sed -n '2,/^[^#]/s/^# \?//p' "$0" | grep -v '^shellcheck' >&2
    exit 2
  fi
  use_build
}

# An output with no known extension is MP4.
apply() { cudafx-apply --format=mp4 "${allowance[@]}" "$@"; }

has() { gst-inspect-1.0 --exists "$1"; }

# numbers TEXT...: only these may become part of a fragment.
numbers() {
  local text
  for text in "$@"; do
    [[ $text =~ ^(0|[1-9][0-9]{0,8})$ ]] || { echo "error: \"$text\" is not a whole number" >&2 && exit 2; }
  done
}
