#!/usr/bin/env bash
# A wall of 1920x1080, from clips of any sizes, rates and colours. An OUT that exists is kept.
#
#   wall.sh OUT IN...
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 257 "$@"

more=("${@:3}")
apply --backup "${more[@]/#/--input=}" -- "$2" "$1" 'cudavideomixer layout=grid ! video/x-raw(ANY),width=1920,height=1080,pixel-aspect-ratio=1/1'
