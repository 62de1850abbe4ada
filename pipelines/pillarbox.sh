#!/usr/bin/env bash
# Fits a clip into 1920x1080, between borders that are its own blur.
#
#   pillarbox.sh IN OUT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 2 "$@"

apply -- "$1" "$2" 'cudareformat border-style=blur ! video/x-raw(ANY),width=1920,height=1080,pixel-aspect-ratio=1/1'
