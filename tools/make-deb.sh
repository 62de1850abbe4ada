#!/usr/bin/env bash
# Builds the Debian package gstreamer1.0-cudafx into the current folder. It has the CUDA back end if
# nvcc is found.
#
#   tools/make-deb.sh [MESON_OPTION...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
install_missing "${build_packages[@]}" build-essential debhelper

# From a copy, since dpkg writes both into the source and beside it.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/cudafx"
cp -r "$root"/{LICENSE,README.md,meson.build,meson_options.txt,apply,cuda,debian,docs,gst,tests} "$work/cudafx"
(cd "$work/cudafx" && CUDAFX_OPTIONS=$* dpkg-buildpackage --build=binary --no-sign >&2)
cp -v "$work"/gstreamer1.0-cudafx_*.deb .
