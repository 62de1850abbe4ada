#!/usr/bin/env bash
# Packs two clips of one size side by side.
#
#   stereo-pair.sh LEFT RIGHT OUT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 3 "$@"

launch "cudaviewmux name=m ! cudacomposite ! $(encode "$3")
  $(decode "$1") ! queue ! m.sink_0
  $(decode "$2") ! queue ! m.sink_1"
