#!/usr/bin/env bash
# A clip at 1280x720, with a second one inset, a logo and a clock.
#
#   picture-in-picture.sh IN INSET LOGO.png OUT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 4 4 "$@"

apply --input="$2" --input="$3" -- "$1" "$4" '
  cudavideomixer sink_0::width=1280 sink_0::height=720 sink_0::sizing-policy=keep-aspect-ratio
    sink_1::xpos=928 sink_1::ypos=508 sink_1::width=320 sink_1::height=180 sink_1::sizing-policy=cover
    sink_2::xpos=1152 sink_2::ypos=32 sink_2::width=96 sink_2::height=96 sink_2::sizing-policy=keep-aspect-ratio
  ! timeoverlay ! cudaoverlaycompositor'
