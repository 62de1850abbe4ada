#!/usr/bin/env bash
# Builds cudafx-apply against another FFmpeg, which micromamba installs from conda-forge in
# build-ffmpeg-VERSION/, and runs tests/files.sh on it. The plugin is that of build/.
#
#   tests/ffmpeg.sh VERSION [PYTEST_ARGUMENT...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
(($# >= 1)) || { sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2 && exit 2; }
prefix=$root/build-ffmpeg-$1
CUDAFX_BUILD=$root/build CUDAFX_TARGETS=gstcudafx "$root/tools/setup.sh"

[[ -d $prefix ]] || micromamba create -y -p "$prefix" -c conda-forge "ffmpeg=$1=gpl*" >&2
# All but FFmpeg is to come from the system.
mkdir -p "$prefix/only"
ln -sf "$prefix"/lib/pkgconfig/lib{av,sw}*.pc "$prefix"/bin/ff{mpeg,probe} "$prefix/only"
export CUDAFX_BUILD=$prefix/cudafx PATH=$prefix/only:$PATH
# FFmpeg's dependencies need the prefix's newer GLib, so all parts of that must be loaded from there.
export LDFLAGS="-Wl,-rpath,$prefix/lib,--allow-shlib-undefined,--no-as-needed,-lgio-2.0,-lgmodule-2.0,--as-needed"
PKG_CONFIG_PATH=$prefix/only CUDAFX_TARGETS=cudafx-apply \
  "$root/tools/setup.sh" -Dapply=enabled -Dcuda=disabled -Dtests=disabled -Dwerror=true
ln -sf "$root/build/gst/libgstcudafx.so" "$CUDAFX_BUILD/gst"
# The system's libvips can't decode AVIF or JPEG XL with the prefix's codec libraries.
pictures=tests/files/test_pictures.py
exec "$root/tests/files.sh" --deselect={"$pictures::test_newer","$pictures::test_an_avif"} "${@:2}"
