#!/usr/bin/env bash
# Shows a video or a picture through six filters at once. Without FILE, it draws a scene of its own.
#
#   demo.sh [FILE [OUTPUT]]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
also_needs=cudafx-draw-scene begin 0 2 "$@"

input=${1:-}
if [[ -z $input ]]; then
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  input=$work/scene.mkv
  "$build/pipelines/cudafx-draw-scene" "$input"
fi
about=$(apply --describe -- "$input")
output=cudafx-demo.mp4
[[ $about != *picture ]] || output=cudafx-demo.png

fragment='cudareformat border-style=blur ! video/x-raw(ANY),format=NV12,width=480,height=270,pixel-aspect-ratio=1/1 ! tee name=t'
cell=0
# show NAME FRAGMENT
show() {
  fragment+=" t. ! queue ! $2 ! textoverlay text=$1 font-desc=\"Sans 14\" auto-resize=false valignment=top halignment=left"
  fragment+=" ! cudaoverlaycompositor ! wall.sink_$((cell++))"
}
show cudareformat identity
show cudablur 'cudablur sigma=6'
show cudaredact 'cudaredact zones=28%,80%,50%,11% style=pixelate feather=4'
show cudaseamcarve 'cudaseamcarve width=360'
show cudareframe 'cudareframe aspect-ratio=3/4'
show cudacomposite 'cudacomposite ! cudadownsample factor=2'
apply --verbose -- "$input" "${2:-$output}" "$fragment cudavideomixer name=wall layout=grid ! video/x-raw(ANY),width=1440,height=540"
