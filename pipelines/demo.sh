#!/usr/bin/env bash
# Runs a video or a picture through all five elements. Without FILE, it draws a scene of its own.
#
#   demo.sh [FILE [OUTPUT]]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 0 "$@"

exec "$build/pipelines/cudafx-demo" "$@"
