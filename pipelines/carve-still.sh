#!/usr/bin/env bash
# Resizes a picture with the exact algorithm. A side of 0 is left alone.
#
#   carve-still.sh IN OUT.png WIDTH HEIGHT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 4 4 "$@"

apply --set carve.width="$3" --set carve.height="$4" -- "$1" "$2" 'cudaseamcarve name=carve mode=exact energy=forward'
