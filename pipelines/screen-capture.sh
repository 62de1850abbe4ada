#!/usr/bin/env bash
# Records the X11 screen. $CUDAFX_SCREEN may name another source of RGB frames.
#
#   screen-capture.sh OUT [FRAMES]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 1 "$@"

screen=${CUDAFX_SCREEN:-ximagesrc use-damage=false}
launch "$screen num-buffers=${2:-300} ! video/x-raw,framerate=30/1 ! cudargba2nv12 ! queue ! $(encode "$1")"
