#!/usr/bin/env bash
# Packs two clips of one size side by side, with the sound of the left.
#
#   stereo-pair.sh LEFT RIGHT OUT
# shellcheck source=pipelines/common.sh
source "$(dirname "$0")/common.sh"
begin 3 3 "$@"

apply --input="$2" -- "$1" "$3" 'cudaviewmux ! cudacomposite'
