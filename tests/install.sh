#!/usr/bin/env bash
# Takes the last commit each way that it can reach a user, and runs the plugin and the program that come
# out.
#
#   tests/install.sh [MESON_OPTION...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
install_missing "${build_packages[@]}" git xz-utils gstreamer1.0-{tools,plugins-base,plugins-good}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset GST_PLUGIN_PATH

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" && false; }; }

# check WAY PLUGINS PROGRAMS COMMAND...: under the command, the plugin comes from its folder, and
# cudafx-apply from its own turns a red picture into a narrower one, of the luma that BT.601 gives it.
check() {
  rm -f "$work"/{registry.bin,luma,narrow.png}
  local run=(env GST_REGISTRY_1_0="$work/registry.bin" "${@:4}") found luma
  found=$("${run[@]}" gst-inspect-1.0 cudafx)
  quietly "${run[@]}" "$3/cudafx-apply" "$work/red.png" "$work/narrow.png" 'cudablur ! cudareframe'
  quietly "${run[@]}" gst-launch-1.0 filesrc location="$work/narrow.png" ! pngdec ! video/x-raw,width=134 \
    ! cudadownsample ! cudargba2nv12 ! filesink location="$work/luma"
  luma=$(od -An -tu1 -N1 "$work/luma")
  if [[ $found != *"$2/libgstcudafx.so"* ]] || ((luma != 81)); then
    echo "$1: FAILED, with a luma of $luma from: $found"
    exit 1
  fi
  echo "$1: ok"
}

quietly gst-launch-1.0 videotestsrc pattern=red num-buffers=1 ! pngenc ! filesink location=red.png
quietly git clone "file://$root" clone
quietly meson setup clone/build clone --prefix="$work/prefix" --libdir=lib -Dtests=disabled -Dexamples=false "$@"
quietly meson install -C clone/build
check "a clone, in meson devenv" "$work/clone/build/gst" "$work/clone/build/apply" meson devenv -C clone/build

quietly meson dist -C clone/build --no-tests
tar -xf clone/build/meson-dist/cudafx-*.tar.xz
rm -rf clone
check "meson install" "$work/prefix/lib/gstreamer-1.0" "$work/prefix/bin" GST_PLUGIN_PATH="$work/prefix/lib/gstreamer-1.0"

quietly cudafx-*/tools/make-deb.sh "$@"
rm -rf cudafx-*/
dpkg-deb --extract gstreamer1.0-cudafx_*.deb package
plugins=$work/package$(pkg-config --variable=pluginsdir gstreamer-1.0)
check "a Debian package of the meson dist archive" "$plugins" "$work/package/usr/bin" GST_PLUGIN_PATH="$plugins"
