#!/usr/bin/env bash
# Turns a top-bottom clip into half side by side.
#
#   half-side-by-side.sh IN OUT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 2 "$@"

apply -- "$1" "$2" 'cudacomposite input-layout=top-bottom half=true'
