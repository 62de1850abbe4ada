#!/usr/bin/env bash
# Compares mode=split with plain NV12 at the same bit rates, on scrolling coloured text through x264.
#
#   measure-444.sh [KBIT_PER_SECOND...]      by default 1000 3000 8000; needs ffmpeg
# shellcheck source=tools/launch.sh
source "$(dirname "$0")/launch.sh"
begin 0 99 "$@"
(($#)) || set -- 1000 3000 8000
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cp "$root/LICENSE" text
drawing=
row=0
for colour in red lime dodgerblue magenta; do
  drawing+=",drawtext=textfile=text:font=monospace:fontsize=13:fontcolor=$colour:x=$((row % 2 * 640 + 8)):y=$((row++ < 2 ? 0 : 380))-n"
done
ffmpeg -v error -f lavfi -i "color=0x202020:size=1280x720:rate=30,format=rgb24$drawing" -frames:v 90 -f rawvideo text.rgb

source="filesrc location=text.rgb ! rawvideoparse format=rgb width=1280 height=720 framerate=30/1"
launch "$source ! cudargba2nv12 mode=split ! cudanv12merge ! filesink location=original.yuv"

# measure NAME RATE SENDER RECEIVER
measure() {
  launch "$source ! $3 ! x264enc bitrate=$2 speed-preset=veryfast ! video/x-h264,stream-format=byte-stream ! filesink location=sent.h264"
  launch "filesrc location=sent.h264 ! h264parse ! avdec_h264 ! $4 ! video/x-raw,format=Y444 ! filesink location=received.yuv"
  local raw=(-f rawvideo -pix_fmt yuv444p -s 1280x720 -i)
  echo "$1, $2 kbit/s asked, $(($(stat -c %s sent.h264) * 8 / 3000)) used:" \
    "$(ffmpeg "${raw[@]}" received.yuv "${raw[@]}" original.yuv -lavfi psnr -f null - 2>&1 | grep -o 'PSNR y.* v:[0-9.]*')"
}
for rate in "$@"; do
  measure NV12 "$rate" cudargba2nv12 videoconvert
  measure split "$rate" "cudargba2nv12 mode=split" cudanv12merge
done
