# shellcheck shell=bash
# Sourced by the examples: the build, and the two ends of a pipeline.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# pngdec garbles 16-bit pictures, so let gdkpixbufdec go first where it is installed.
export GST_PLUGIN_FEATURE_RANK=gdkpixbufdec:MAX${GST_PLUGIN_FEATURE_RANK:+,$GST_PLUGIN_FEATURE_RANK}

# Sets up and builds, unless $CUDAFX_BUILD names a build to use as it is.
use_build() {
  [[ -n ${CUDAFX_BUILD:-} ]] || "$root/tools/setup.sh"
  build=${CUDAFX_BUILD:-$root/build}
  export GST_PLUGIN_PATH=$build/gst${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}
}

# begin LEAST "$@": prints the script's opening comment unless there are LEAST arguments.
begin() {
  if (($# <= $1)); then
    sed -n '2,/^[^#]/s/^# \?//p' "$0" | grep -v '^shellcheck' >&2
    exit 2
  fi
  use_build
}

has() { gst-inspect-1.0 --exists "$1"; }

# The functions below print parts of a pipeline, for launch to run.
launch() {
  local words
  # gst-launch takes its pipeline word by word, and puts quoted ones back together.
  read -r -a words <<<"${*//$'\n'/ }"
  gst-launch-1.0 -q -e "${words[@]}"
}

quoted() {
  local text=${1//\\/\\\\}
  printf '"%s"' "${text//\"/\\\"}"
}

# videoconvert passes frames through, GPU memory too, unless their format needs it.
decode() {
  [[ -f $1 ]] || echo "There is no file named $1" >&2
  local source tags
  source="filesrc location=$(quoted "$1") ! decodebin ! videoconvert"
  tags=$(LC_ALL=C gst-launch-1.0 -t filesrc "location=$1" ! parsebin ! fakesink num-buffers=1 2>/dev/null || true)
  # Left to find the tag itself, videoflip would first announce the unturned size.
  local -A turns=([rotate-90]=90r [rotate-180]=180 [rotate-270]=90l [flip-rotate-0]=horiz
    [flip-rotate-90]=ul-lr [flip-rotate-180]=vert [flip-rotate-270]=ur-ll)
  if [[ $tags =~ image\ orientation:\ ([a-z0-9-]+) && -n ${turns[${BASH_REMATCH[1]}]:-} ]]; then
    source+=" ! videoflip video-direction=${turns[${BASH_REMATCH[1]}]} ! videoconvert"
  fi
  echo "$source"
}

# NVIDIA's encoder where the machine has one, else x264, else Motion JPEG. A .png is one picture.
encode() {
  local codec
  if [[ $1 == *.png ]]; then
    codec="videoconvert ! pngenc snapshot=true"
  elif has nvh264enc; then
    codec="videoconvert ! nvh264enc ! h264parse ! mp4mux"
  elif has x264enc; then
    codec="videoconvert ! video/x-raw,format=(string){NV12,I420} ! x264enc pass=qual speed-preset=veryfast ! mp4mux"
  else
    # jpegenc would store any YUV as if it were full-range BT.601.
    codec="videoconvert ! video/x-raw,format=RGB ! jpegenc ! qtmux"
  fi
  echo "$codec ! filesink location=$(quoted "$1")"
}
