#!/usr/bin/env bash
# Hides the faces that OpenCV's facedetect finds: those that look at the camera. Watch the result.
#
#   hide-faces.sh [--allow-unhidden] IN OUT      without that option, finding no face is a failure
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 2 "$@"

# shellcheck source=tools/packages.sh
has facedetect || { source "$root/tools/packages.sh" && install_missing gstreamer1.0-opencv opencv-data; }
export OPENCV_LOG_LEVEL=OFF # it misses some models for eyes and noses, which aren't needed
apply -- "$1" "$2" 'facedetect display=false ! cudaredact labels=face margin=0.2 look-ahead=30 hold=15'
