#!/usr/bin/env bash
# Three resolutions from one decode: PREFIX-HEIGHT.mp4 for each that the input is large enough for.
#
#   ladder.sh IN PREFIX [HEIGHT HEIGHT HEIGHT]      by default 720 480 360
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 5 "$@"

about=$(apply --describe -- "$1")
read -r _ lines _ <<<"$about"
rungs=()
for height in "${3:-720}" "${4:-480}" "${5:-360}"; do
  numbers "$height"
  ((height <= lines)) || { echo "note: no rung of $height, since the input has $lines lines" >&2 && continue; }
  rungs+=("$2-$height.mp4" "cudareformat method=lanczos ! video/x-raw(ANY),height=$height")
done
((${#rungs[@]})) || { echo "error: the input is too small for any rung" >&2 && exit 1; }
apply -- "$1" "${rungs[@]}"
