#!/usr/bin/env bash
# A grid of clips, each shrunk to 320x180. They must share a matrix and a range.
#
#   mosaic.sh OUT IN...
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 2 "$@"

pipeline="cudaviewmux name=m ! cudacomposite layout=grid ! $(encode "$1")"
cell="video/x-raw(ANY),format=NV12,width=320,height=180,pixel-aspect-ratio=1/1"
view=0
for clip in "${@:2}"; do
  pipeline+=" $(decode "$clip") ! cudadownsample ! $cell ! queue ! m.sink_$((view++))"
done
launch "$pipeline"
