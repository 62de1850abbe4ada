#!/usr/bin/env bash
# Sends full 4:4:4 through a 4:2:0 codec and back. The input's sides must be even.
#
#   round-trip-444.sh IN OUT.png [KBIT_PER_SECOND]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 3 "$@"

numbers "${3:-8000}"
codec="video/x-raw,colorimetry=1:4:0:0 ! jpegenc quality=95" # JPEG is full-range BT.601
if has x264enc; then codec="x264enc bitrate=${3:-8000} tune=zerolatency"; fi
apply -- "$1" "$2" "cudargba2nv12 mode=split ! $codec ! decodebin ! cudanv12merge"
