#!/usr/bin/env bash
# The CPU back end's pixel cases on aarch64: cross-built in build-arm/, and run under qemu.
# It takes the libraries from the system's apt sources, which must have arm64, as Debian's do.
#
#   tests/arm.sh [PATTERN...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build-arm
sysroot=$root/build-arm-sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu
# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
install_missing g++-aarch64-linux-gnu qemu-user meson ninja-build pkg-config

# Unpacked rather than installed, since the headers' packages would displace the host's.
if [[ ! -f $sysroot/cross.ini ]]; then
  state=$sysroot/apt
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state"
    -o Dir::State::status="$state/status" -o Dir::Cache="$state")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends -y \
    libhwy-dev libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
  rm "$state"/archives/libc6-dev_*.deb # the cross compiler has its own
  printf '%s\0' "$state"/archives/*.deb | xargs -0 -I PACKAGE dpkg -x PACKAGE "$sysroot"
  rm -r "$state"
  cat >"$sysroot/cross.ini" <<END
[binaries]
cpp = 'aarch64-linux-gnu-g++'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
[properties]
sys_root = '$sysroot'
pkg_config_libdir = ['$libraries/pkgconfig', '$sysroot/usr/share/pkgconfig']
[built-in options]
cpp_args = ['-idirafter', '$sysroot/usr/include']
cpp_link_args = ['-Wl,-rpath-link,$libraries:$sysroot/lib/aarch64-linux-gnu']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
fi

[[ -f $build/build.ninja ]] || meson setup "$build" "$root" --cross-file "$sysroot/cross.ini" \
  -Dcuda=disabled -Dtests=enabled -Dapply=disabled -Dbenchmark=false -Dwerror=true >&2
suites=
if (($# == 0)); then
  set -- 'vectors.*' 'overlays.premultiplied*' 'overlays.drawn_in_place*'
  suites=vectors,overlays
fi
ninja -C "$build" build.ninja >&2 # so that it knows the options that are newer than the folder
meson configure "$build" -Dsuites="$suites" >&2
meson compile -C "$build" >&2

export GST_PLUGIN_PATH=$build/gst GST_PLUGIN_SYSTEM_PATH_1_0=$libraries/gstreamer-1.0 \
  GST_REGISTRY_1_0=$build/registry.bin GST_REGISTRY_FORK=no CUDAFX_MEDIA=/nonexistent
exec qemu-aarch64 -L "$sysroot" -E LD_LIBRARY_PATH="$libraries" "$build/tests/cudafx-tests" --cpu "$@"
