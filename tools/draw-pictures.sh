#!/usr/bin/env bash
# Makes the before-and-after pictures in docs/pictures/ from the demo's scene.
#
#   draw-pictures.sh
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/../pipelines/common.sh"
begin 0 "$@"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$build/pipelines/cudafx-draw-scene" "$work/scene.png" 1
mkdir -p "$root/docs/pictures"

scene="filesrc location=$work/scene.png ! pngdec ! videoconvert ! video/x-raw,format=RGBA"
small="$scene ! cudadownsample factor=5"
# part LEFT TOP: as many of the scene's pixels as the small picture has.
part() { echo "$scene ! videocrop left=$1 top=$2 right=$((1024 - $1)) bottom=$((576 - $2))"; }

# draw NAME X:PIPELINE...: the pipelines' pictures in a row, each from that column on.
draw() {
  local panel panels="" places="" count=0
  for panel in "${@:2}"; do
    places+=" sink_$count::xpos=${panel%%:*}"
    panels+=" ${panel#*:} ! videoconvert ! video/x-raw,format=RGBA ! row.sink_$((count++))"
  done
  launch "compositor name=row background=transparent $places ! video/x-raw,format=RGBA
    ! pngenc snapshot=true compression-level=9 ! filesink location=$(quoted "$root/docs/pictures/$1.png") $panels"
}

car=$(part 310 540)
split="$(part 310 560) ! videocrop bottom=72 ! cudargba2nv12 mode=split"
draw cudablur "0:$car" "272:$car ! cudablur zones=66,52,116,48 strength=0.15"
draw cudargba2nv12 "0:$(part 310 560) ! videocrop bottom=72" "272:$split"
draw cudanv12merge "0:$split" "272:$split ! cudanv12merge"
draw cudadownsample "0:$small" "272:$small ! cudadownsample factor=2"
draw cudacomposite "0:$small" "272:$small ! cudacomposite half=true"
draw cudaviewmux "0:$small ! cudadownsample" "136:$car ! cudadownsample" \
  "272:cudaviewmux name=m $small ! cudadownsample ! m.sink_0 $car ! cudadownsample ! m.sink_1 m. ! cudacomposite layout=top-bottom"
draw cudaseamcarve "0:$small" "272:$small ! cudaseamcarve mode=exact energy=forward width=192"
