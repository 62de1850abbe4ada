#!/usr/bin/env bash
# Records the X11 screen, until Ctrl-C if that comes first. $CUDAFX_SCREEN may name another source of RGB frames.
#
#   screen-capture.sh OUT [FRAMES]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 1 2 "$@"

exec cudafx-apply --format=mp4 --set screen.num-buffers="${2:-300}" --source -- \
  "${CUDAFX_SCREEN:-ximagesrc use-damage=false} name=screen ! video/x-raw,framerate=30/1" "$1" cudargba2nv12
