#include <cmath>

#include "bench/table.h"

namespace cudafx::test {
namespace {

constexpr Size k4K{3840, 2160};
constexpr const char* kPairs = "multiview-mode=frame-by-frame";

Peer npp(std::function<PeerTime()> time) {
  return {"NPP", std::move(time)};
}

std::string fields_of(Size size) {
  return concat("width=", size.width, ",height=", size.height);
}

Trial redaction_of(int boxes) {
  std::string zones;
  for (int i = 0; i < boxes; ++i)
    zones += concat(i % 8 * 470 + 50, ',', i / 8 * 500 + 100, ",200,200;");
  return {
      .elements = concat("cudablur zones=\"", zones, '"'), .format = "NV12", .keep_first = true};
}

void check_first_box(const std::vector<Picture>& in, const Picture& out) {
  const std::vector<double> expected = blurred(in[0], 16).row(0, 200);
  for (int x = 0; x < 400; ++x) {
    check(x >= 50 && x < 250 ? std::abs(out.at(0, x, 200) - expected[x]) <= 1
                             : out.at(0, x, 200) == in[0].at(0, x, 200),
          "wrong at ", x);
  }
}

void add_blur_rows(std::vector<Row>& rows) {
  for (const auto& [sigma, taps] : {std::pair{2.0, 11},
                                    {4.0, 25},
                                    {8.0, 49},
                                    {9.2, 0},
                                    {11.9, 0},
                                    {15.9, 0},
                                    {32.0, 193},
                                    {256.0, 0}}) {
    Row& row = rows.emplace_back(Row{concat("gpu/blur RGBA, sigma ", sigma),
                                     {concat("cudablur sigma=", sigma)},
                                     blur_check(sigma)});
    if (taps > 0) row.peers.push_back(npp([count = taps] { return time_npp_blur(k4K, 4, count); }));
  }
  rows.push_back({"gpu/blur RGBA, sigma 2, random alpha",
                  {.elements = "cudablur", .opaque = false},
                  blur_check(2)});
  rows.push_back({"gpu/blur NV12, sigma 2",
                  {"cudablur", "NV12"},
                  blur_check(2),
                  {{"NPP (luma only)", [] { return time_npp_blur(k4K, 1, 11); }}}});
  for (const double sigma : {8, 32}) {
    rows.push_back({concat("gpu/blur NV12, sigma ", sigma),
                    {concat("cudablur sigma=", sigma), "NV12"},
                    blur_check(sigma)});
  }

  rows.push_back(
      {"gpu/redact 32 boxes of 200x200, NV12", redaction_of(32), check_first_box, {}, false});
}

// On both sides of every change of method, and at sigmas between.
void add_sigma_rows(std::vector<Row>& rows) {
  for (const auto& [format, size] :
       {std::pair{"RGBA", k4K}, {"NV12", k4K}, {"NV12", {1920, 1080}}}) {
    for (const double sigma : {0.5, 2.0, 3.0, 4.0, 4.7, 6.0, 8.0, 9.2, 10.0, 12.0, 14.0, 16.0, 24.0,
                               32.0, 64.0, 128.0, 200.0, 256.0}) {
      Row& row = rows.emplace_back(Row{concat("sigmas/", format, ' ', size, ", sigma ", sigma),
                                       {concat("cudablur sigma=", sigma), format, size},
                                       blur_check(sigma)});
      const int taps = 2 * static_cast<int>(std::ceil(3 * sigma)) + 1;
      if (row.trial.format == "RGBA" && sigma <= 32)
        row.peers.push_back(npp([=] { return time_npp_blur(k4K, 4, taps); }));
    }
  }
}

void add_downsample_rows(std::vector<Row>& rows) {
  for (const Size to : {Size{1920, 1080}, {1280, 720}, {960, 540}, {480, 270}, {2560, 1440}}) {
    const Trial trial{.elements = "cudadownsample", .out_fields = fields_of(to)};
    rows.push_back(
        {concat("gpu/shrink RGBA to ", to),
         trial,
         shrink_check(0),
         {element_peer("cudascale", trial), npp([=] { return time_npp_shrink(k4K, to); })}});
  }
  for (const Size to : {Size{1920, 1080}, {2560, 1440}}) {
    rows.push_back({concat("gpu/shrink RGBA to ", to, ", random alpha"),
                    {.elements = "cudadownsample", .out_fields = fields_of(to), .opaque = false},
                    shrink_check(0)});
  }
  for (const Size to : {Size{1920, 1080}, {1280, 720}, {2560, 1440}}) {
    const Trial trial{.elements = "cudadownsample", .format = "NV12", .out_fields = fields_of(to)};
    rows.push_back({concat("gpu/shrink NV12 to ", to),
                    trial,
                    shrink_check(0),
                    {element_peer("cudascale", trial)}});
  }
}

void add_composite_rows(std::vector<Row>& rows) {
  const Trial two_streams{.elements = "cudaviewmux name=m ! cudacomposite", .sources = 2};
  rows.push_back({"gpu/side by side, RGBA",
                  {.elements = "cudacomposite", .in_fields = kPairs, .buffers_per_frame = 2},
                  tiling_check(2),
                  {{"two cudaMemcpy2DAsync", [] { return time_two_2d_copies(k4K); }},
                   element_peer("cudacompositor name=m sink_1::xpos=3840", two_streams)}});
  rows.push_back({"gpu/side by side, through cudaviewmux", two_streams, tiling_check(2)});
  rows.push_back({"gpu/4x4 grid of 1080p",
                  {.elements = "cudacomposite layout=grid",
                   .size = {1920, 1080},
                   .in_fields = "multiview-mode=multiview-frame-by-frame,views=16",
                   .buffers_per_frame = 16,
                   .frames_per_run = 96},
                  tiling_check(4)});
  for (const Size view : {Size{1920, 1080}, k4K}) {
    const Trial mosaic{.elements = "cudaviewmux name=m ! cudacomposite layout=grid",
                       .size = view,
                       .sources = 16,
                       .frames_per_run = 96};
    rows.push_back({concat("gpu/4x4 grid of ", view.height, "p, through cudaviewmux"), mosaic,
                    tiling_check(4)});
  }
}

void add_format_rows(std::vector<Row>& rows) {
  for (const std::string format :
       {"BGRx", "RGB", "I420", "Y444", "UYVY", "P010_10LE", "I422_10LE"}) {
    const std::string name = "formats/" + format;
    rows.push_back({name + ", blur", {"cudablur", format}, blur_check(2)});
    rows.push_back({name + ", factor 2", {"cudadownsample factor=2", format}, shrink_check(2)});
    rows.push_back({name + ", factor 3", {"cudadownsample factor=3", format}, shrink_check(3)});
    rows.push_back(
        {name + ", to 2560x1440",
         {.elements = "cudadownsample", .format = format, .out_fields = fields_of({2560, 1440})},
         shrink_check(0)});
    rows.push_back({name + ", side by side",
                    {.elements = "cudacomposite",
                     .format = format,
                     .in_fields = kPairs,
                     .buffers_per_frame = 2},
                    tiling_check(2)});
  }
  for (const auto& [from, to] : {std::pair{"RGB", "NV12"},
                                 {"RGB10A2_LE", "P010_10LE"},
                                 {"BGRx", "P010_10LE"},
                                 {"BGRx", "I420"}}) {
    rows.push_back(
        {concat("formats/", from, " to ", to),
         {.elements = "cudargba2nv12", .format = from, .out_fields = concat("format=", to)},
         convert_check()});
  }
  constexpr Size kOdd{3839, 2161};
  rows.push_back({"formats/RGBA 3839x2161, blur", {"cudablur", "RGBA", kOdd}, blur_check(2)});
  rows.push_back(
      {"formats/RGBA 3839x2161, to NV12", {"cudargba2nv12", "RGBA", kOdd}, convert_check()});
  rows.push_back(
      {"formats/RGBA 3839x2161, to 1920x1080",
       {.elements = "cudadownsample", .size = kOdd, .out_fields = fields_of({1920, 1080})},
       shrink_check(0)});
  rows.push_back({"formats/RGB 3839x2161, side by side",
                  {.elements = "cudacomposite",
                   .format = "RGB",
                   .size = kOdd,
                   .in_fields = kPairs,
                   .buffers_per_frame = 2},
                  tiling_check(2)});
}

void add_system_rows(std::vector<Row>& rows) {
  const size_t pixels = static_cast<size_t>(k4K.width) * k4K.height;
  for (const Where input : {Where::OfferedPool, Where::ForeignMemory}) {
    const Trial trial{.elements = "cudargba2nv12",
                      .out_fields = "format=NV12",
                      .input = input,
                      .gpu_output = false,
                      .frames_per_run = 24};
    rows.push_back({concat("system/RGBA to NV12, from ",
                           input == Where::OfferedPool ? "our pool" : "foreign memory"),
                    trial,
                    convert_check(),
                    {{"pinned transfers", [=] { return time_bus(4 * pixels, pixels * 3 / 2); }},
                     element_peer("cudaupload ! cudaconvert ! cudadownload", trial)},
                    false});
  }

  const auto add = [&](const std::string& name, Trial trial, const Checker& checker, size_t in,
                       size_t out) {
    trial.input = Where::OfferedPool;
    trial.gpu_output = false;
    trial.frames_per_run = 24;
    rows.push_back({"system/" + name,
                    trial,
                    checker,
                    {{"pinned transfers", [=] { return time_bus(in, out); }}},
                    false});
  };
  const size_t nv12 = pixels * 3 / 2;
  add("RGBA to I420", {.elements = "cudargba2nv12", .out_fields = "format=I420"}, convert_check(),
      4 * pixels, nv12);
  add("halve RGBA", {.elements = "cudadownsample"}, shrink_check(2), 4 * pixels, pixels);
  for (const Size to : {Size{2560, 1440}, {1600, 900}, {416, 234}}) {
    add(concat("shrink NV12 to ", to),
        {.elements = "cudadownsample", .format = "NV12", .out_fields = fields_of(to)},
        shrink_check(0), nv12, static_cast<size_t>(to.width) * to.height * 3 / 2);
  }
  add("side by side, NV12",
      {.elements = "cudacomposite", .format = "NV12", .in_fields = kPairs, .buffers_per_frame = 2},
      tiling_check(2), 2 * nv12, 2 * nv12);
  add("blur RGBA, sigma 2", {.elements = "cudablur"}, blur_check(2), 4 * pixels, 4 * pixels);
  add("redact 4 boxes of 200x200, NV12", redaction_of(4), check_first_box, nv12, nv12);
}

void add_size_rows(std::vector<Row>& rows) {
  for (const Size size : {Size{1280, 720}, {1920, 1080}, k4K, {7680, 4320}}) {
    const std::string name = concat("sizes/", size);
    const auto trial = [&](const std::string& element, int frames = 96) {
      return Trial{.elements = element, .size = size, .frames_per_run = frames};
    };
    rows.push_back({name + ", blur at sigma 32", trial("cudablur sigma=32"), blur_check(32)});
    rows.push_back({name + ", to NV12", trial("cudargba2nv12"), convert_check()});
    rows.push_back({name + ", factor 2", trial("cudadownsample factor=2"), shrink_check(2)});
    rows.push_back({name + ", live carving of a quarter",
                    trial(concat("cudaseamcarve width=", size.width * 3 / 4), 3),
                    carving_check(),
                    {},
                    false});
  }
}

}  // namespace

void add_gpu_rows(std::vector<Row>& rows) {
  add_blur_rows(rows);
  const Trial convert{.elements = "cudargba2nv12", .out_fields = "format=NV12"};
  rows.push_back(
      {"gpu/RGBA to NV12", convert, convert_check(), {element_peer("cudaconvert", convert), npp([] {
                                                        return time_npp_to_420(k4K);
                                                      })}});
  add_downsample_rows(rows);
  add_composite_rows(rows);
  for (const std::string settings : {"mode=exact", "mode=exact energy=forward", "mode=live",
                                     "zones=\"300,200,200,300;1200,500,300,300\""}) {
    const Trial trial{.elements = "cudaseamcarve width=1440 " + settings,
                      .size = {1920, 1080},
                      .frames_per_run = settings.starts_with("mode=exact") ? 2 : 24};
    rows.push_back(
        {"gpu/carve 1080p by 480 seams, " + settings, trial, carving_check(), {}, false});
  }
  add_sigma_rows(rows);
  add_format_rows(rows);
  add_system_rows(rows);
  add_size_rows(rows);
}

}  // namespace cudafx::test
