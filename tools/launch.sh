# shellcheck shell=bash
# Sourced by the tools that run pipelines of their own: the build, and gst-launch.
# shellcheck source=pipelines/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../pipelines/common.sh"

launch() {
  local words
  # gst-launch takes its pipeline word by word, and puts quoted ones back together.
  read -r -a words <<<"${*//$'\n'/ }"
  gst-launch-1.0 -q -e "${words[@]}"
}
