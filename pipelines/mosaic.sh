#!/usr/bin/env bash
# A grid of clips, each fitted into 320x180, with the sound of the first. An OUT that exists is kept.
#
#   mosaic.sh OUT IN...
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 65 "$@"

more=("${@:3}")
cell='cudareformat ! video/x-raw(ANY),format=NV12,colorimetry=bt709,chroma-site=mpeg2,width=320,height=180,pixel-aspect-ratio=1/1'
apply --backup --each "$cell" "${more[@]/#/--input=}" -- "$2" "$1" 'cudaviewmux ! cudacomposite layout=grid'
