#!/usr/bin/env bash
# Makes a clip of 1080x1920 that follows what moves.
#
#   vertical.sh IN OUT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 2 "$@"

apply -- "$1" "$2" 'cudareframe look-ahead=30 ! video/x-raw(ANY),width=1080,height=1920'
