#include "picture/format.h"

#include "core/error.h"

namespace cudafx {
namespace {

constexpr Format rgb(std::string_view name, int bytes, int red, int green, int blue,
                     int alpha = kNoChannel, int depth = 8) {
  return {name, Model::Rgb, 1, {{{bytes}}}, {{{0, red}, {0, green}, {0, blue}}}, alpha, depth};
}

constexpr Format gray(std::string_view name, int depth) {
  return {name, Model::Gray, 1, {{{depth / 8}}}, {}, kNoChannel, depth};
}

constexpr Format packed_422(std::string_view name, int y, int u, int v) {
  return {name, Model::Yuv, 1, {{{4, 1, 0}}}, {{{0, y}, {0, u}, {0, v}}}};
}

constexpr Format semi_planar(std::string_view name, int y_shift, int u_channel, int depth = 8) {
  const int bytes = ceil_div(depth, 8);
  return {.name = name,
          .model = Model::Yuv,
          .plane_count = 2,
          .planes = {{{bytes}, {2 * bytes, 1, y_shift}}},
          .components = {{{0, 0}, {1, u_channel}, {1, 1 - u_channel}}},
          .depth = depth,
          .shift = 8 * bytes - depth};
}

constexpr Format planar(std::string_view name, int x_shift, int y_shift, int u_plane,
                        int depth = 8) {
  const int bytes = ceil_div(depth, 8);
  return {.name = name,
          .model = Model::Yuv,
          .plane_count = 3,
          .planes = {{{bytes}, {bytes, x_shift, y_shift}, {bytes, x_shift, y_shift}}},
          .components = {{{0, 0}, {u_plane, 0}, {3 - u_plane, 0}}},
          .depth = depth};
}

constexpr std::array kFormats = {
    rgb("RGBA", 4, 0, 1, 2, 3),
    rgb("BGRA", 4, 2, 1, 0, 3),
    rgb("ARGB", 4, 1, 2, 3, 0),
    rgb("ABGR", 4, 3, 2, 1, 0),
    rgb("RGBx", 4, 0, 1, 2),
    rgb("BGRx", 4, 2, 1, 0),
    rgb("xRGB", 4, 1, 2, 3),
    rgb("xBGR", 4, 3, 2, 1),
    rgb("RGB", 3, 0, 1, 2),
    rgb("BGR", 3, 2, 1, 0),
    // Channels of ten bits in one word. Only the converter reads these.
    rgb("RGB10A2_LE", 4, 0, 1, 2, kNoChannel, 10),
    rgb("BGR10A2_LE", 4, 2, 1, 0, kNoChannel, 10),
    gray("GRAY8", 8),
    gray("GRAY16_LE", 16),
    packed_422("UYVY", 1, 0, 2),
    packed_422("YUY2", 0, 1, 3),
    semi_planar("NV12", 1, 0),
    semi_planar("NV21", 1, 1),
    semi_planar("NV16", 0, 0),  // what packed 4:2:2 is unpacked to
    semi_planar("P010_10LE", 1, 0, 10),
    planar("I420", 1, 1, 1),
    planar("YV12", 1, 1, 2),
    planar("Y42B", 1, 0, 1),
    planar("Y444", 0, 0, 1),
    planar("I420_10LE", 1, 1, 1, 10),
    planar("I422_10LE", 1, 0, 1, 10),
};

}  // namespace

const Format& format_named(std::string_view name) {
  for (const Format& format : kFormats) {
    if (format.name == name) return format;
  }
  throw Error(Cause::Input, "the pixel format ", name, " is not supported");
}

}  // namespace cudafx
