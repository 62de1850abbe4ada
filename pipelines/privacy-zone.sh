#!/usr/bin/env bash
# Hides fixed zones of a clip.
#
#   privacy-zone.sh IN OUT "x,y,w,h;x,y,w,h"
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 3 "$@"

launch "$(decode "$1") ! cudablur area=regions zones=$(quoted "$3") ! $(encode "$2")"
