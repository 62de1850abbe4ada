#!/usr/bin/env bash
# Tone-maps PQ or HLG to BT.709. PEAK is a PQ clip's brightest light in cd/m2, if it doesn't say.
#
#   hdr-to-sdr.sh IN OUT [PEAK]
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 3 "$@"

apply --set map.source-peak="${3:-0}" -- "$1" "$2" 'cudareformat name=map dither=true ! video/x-raw(ANY),format=NV12,colorimetry=bt709'
