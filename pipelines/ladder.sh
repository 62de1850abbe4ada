#!/usr/bin/env bash
# Three resolutions from one decode: PREFIX-HEIGHT.mp4 for each. No height may exceed the input's.
#
#   ladder.sh IN PREFIX [HEIGHT HEIGHT HEIGHT]      by default 720 480 360
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 "$@"

pipeline="$(decode "$1") ! tee name=t"
for height in "${3:-720}" "${4:-480}" "${5:-360}"; do
  pipeline+=" t. ! queue ! cudadownsample ! video/x-raw(ANY),height=$height ! $(encode "$2-$height.mp4")"
done
launch "$pipeline"
