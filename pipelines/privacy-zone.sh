#!/usr/bin/env bash
# Hides fixed zones of a clip, given in pixels or percentages.
#
#   privacy-zone.sh IN OUT "x,y,w,h;x,y,w,h" [--allow-unhidden]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 3 3 "$@"

apply --set hide.zones="$3" -- "$1" "$2" 'cudaredact name=hide'
