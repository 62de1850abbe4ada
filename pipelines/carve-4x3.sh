#!/usr/bin/env bash
# Carves a 16:9 clip to 4:3, after scaling it to HEIGHT.
#
#   carve-4x3.sh IN OUT [HEIGHT]      by default 360
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 3 "$@"

height=${3:-360}
numbers "$height"
apply -- "$1" "$2" "cudareformat ! video/x-raw(ANY),height=$height,pixel-aspect-ratio=1/1 ! cudaseamcarve width=$((height * 4 / 3 & ~1))"
