#!/usr/bin/env bash
# Resizes a picture with the exact algorithm. A side of 0 is left alone.
#
#   carve-still.sh IN OUT.png WIDTH HEIGHT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 4 "$@"

launch "$(decode "$1") ! cudaseamcarve mode=exact energy=forward width=$3 height=$4 ! $(encode "$2")"
