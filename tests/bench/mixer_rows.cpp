#include "bench/table.h"
#include "support/reference_reformat.h"

namespace cudafx::test {
namespace {

constexpr Size k1080p{1920, 1080};

// The second input over the first, in the top left corner.
Checker inset_check(Size inset, double alpha, bool is_scaled) {
  return [=](const std::vector<Picture>& in, const Picture& out) {
    const Reference layer = is_scaled ? reformatted(in[1], {"NV12", inset}) : exactly(in[1]);
    const auto row = [&, layer](int c, int y) {
      std::vector<double> codes = exactly(in[0]).row(c, y);
      if (y >= inset.height >> out.y_shift(c)) return codes;
      const std::vector<double> own = layer.row(c, y);
      for (int x = 0; x < inset.width >> out.x_shift(c); ++x)
        codes[x] += alpha * (own[x] - codes[x]);
      return codes;
    };
    check_some_rows(out, {row, 1.1}, 131);
  };
}

Row mixer_row(const std::string& name, const std::string& settings, Trial trial, Checker checker,
              const char* peer) {
  trial.format = "NV12";
  trial.elements = concat("cudavideomixer name=m ", trial.elements, ' ', settings);
  Row row{name, trial, std::move(checker)};
  row.peers.push_back(element_peer(concat(peer, " name=m ", settings), trial));
  return row;
}

std::string inset_at(Size size) {
  return concat("sink_1::width=", size.width, " sink_1::height=", size.height,
                " sink_1::alpha=0.8");
}

}  // namespace

#ifdef CUDAFX_HAVE_CUDA
namespace {

constexpr Size k4K{3840, 2160};

std::string wall_of(int columns, Size cell) {
  std::string settings;
  for (int i = 0; i < columns * columns; ++i) {
    const std::string pad = concat(" sink_", i, "::");
    settings +=
        concat(pad, "xpos=", i % columns * cell.width, pad, "ypos=", i / columns * cell.height, pad,
               "width=", cell.width, pad, "height=", cell.height);
  }
  return settings;
}

// What it costs to take buffers over from many threads: with nothing to draw, and with queues.
void add_hand_over_peers(Row& row) {
  std::string hidden = "cudavideomixer name=m background=black";
  for (int i = 0; i < row.trial.sources; ++i) hidden += concat(" sink_", i, "::alpha=0");
  const std::string ours = row.trial.elements;
  const std::string latency = concat(" latency=", 200 * GST_MSECOND);
  for (const auto& [name, elements] :
       {std::pair{"all hidden", hidden},
        {"with latency", ours + latency},
        {"cudacompositor with latency", "cudacompositor" + ours.substr(ours.find(' ')) + latency}})
    row.peers.push_back({name, element_peer(elements, row.trial).time});
}

// A presenter's layout: no two layers share a size, a crop or a ratio.
Row unequal_layers_row() {
  static constexpr std::array<Rect, 6> kLayers{{{0, 0, 2560, 1440},
                                                {2560, 0, 1280, 800},
                                                {2560, 800, 1280, 640},
                                                {0, 1440, 1000, 720},
                                                {1000, 1440, 1400, 720},
                                                {2400, 1440, 1440, 720}}};
  const auto crop_of = [](int i) { return Rect{40 * i, 22 * i, 1920 - 100 * i, 1080 - 50 * i}; };
  std::string mixer = "cudavideomixer name=m";
  for (int i = 0; std::cmp_less(i, kLayers.size()); ++i) {
    const std::string pad = concat(" sink_", i, "::");
    const Rect crop = crop_of(i);
    mixer += concat(pad, "xpos=", kLayers[i].x, pad, "ypos=", kLayers[i].y, pad,
                    "width=", kLayers[i].width, pad, "height=", kLayers[i].height, pad,
                    "crop-left=", crop.x, pad, "crop-top=", crop.y, pad,
                    "crop-right=", k1080p.width - crop.right(), pad,
                    "crop-bottom=", k1080p.height - crop.bottom());
  }
  return {"mixer/six 1080p, of unequal sizes and crops",
          {.elements = mixer, .format = "NV12", .size = k1080p, .sources = kLayers.size()},
          [=](const std::vector<Picture>& in, const Picture& out) {
            for (int i = 0; std::cmp_less(i, kLayers.size()); ++i) {
              check_some_rows(out.crop(kLayers[i]), reformatted(in[i], {.format = "NV12",
                                                                        .size = kLayers[i].size(),
                                                                        .crop = crop_of(i)}));
            }
          }};
}

// Opaque white strokes, so that drawing them again changes no luma.
Row text_row() {
  constexpr Size kLine{1600, 100};
  const Picture strokes = Picture::painted(
      "BGRA", kLine, [](int c, int x, int y) { return c < kAlpha || (x + y) % 16 < 5 ? 255 : 0; });
  const BufferPtr pixels(gst_buffer_new_memdup(strokes.bytes(), strokes.info().size));
  gst_buffer_add_video_meta(pixels.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_BGRA,
                            kLine.width, kLine.height);
  const std::shared_ptr<GstVideoOverlayComposition> text =
      MiniObjectPtr<GstVideoOverlayComposition>(gst_video_overlay_composition_new(nullptr));
  for (const int y : {1801, 1921}) {
    const MiniObjectPtr<GstVideoOverlayRectangle> line(gst_video_overlay_rectangle_new_raw(
        pixels.get(), 101, y, kLine.width, kLine.height, GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE));
    gst_video_overlay_composition_add_rectangle(text.get(), line.get());
  }
  return {.name = "mixer/two lines of unchanged text, in place",
          .trial = {.elements = "cudaoverlaycompositor",
                    .format = "NV12",
                    .decorate =
                        [=](GstBuffer* buffer) {
                          gst_buffer_add_video_overlay_composition_meta(buffer, text.get());
                        }},
          .check_output =
              [=](const std::vector<Picture>& in, const Picture& out) {
                for (int x = 0; x < kLine.width; ++x) {
                  check_equal(out.at(0, 101 + x, 1930),
                              strokes.at(kAlpha, x, 9) > 0 ? 235 : in[0].at(0, 101 + x, 1930));
                }
              },
          .has_floor = false};
}

}  // namespace

void add_gpu_mixer_rows(std::vector<Row>& rows) {
  const char* peer = "cudacompositor";
  rows.push_back(mixer_row("mixer/four 1080p, unscaled", wall_of(2, k1080p),
                           {.elements = "", .size = k1080p, .sources = 4}, tiling_check(2), peer));
  rows.push_back(mixer_row("mixer/a second input at 960x540, alpha 0.8", inset_at({960, 540}),
                           {.elements = "", .sources = 2}, inset_check({960, 540}, 0.8, true),
                           peer));
  rows.push_back(mixer_row("mixer/a cross-fade", inset_at(k4K), {.elements = "", .sources = 2},
                           inset_check(k4K, 0.8, false), peer));
  rows.push_back(mixer_row(
      "mixer/sixteen 1080p, halved", wall_of(4, {960, 540}),
      {.elements = "", .size = k1080p, .sources = 16, .frames_per_run = 96},
      [](const std::vector<Picture>& in, const Picture& out) {
        for (int i = 0; i < 16; ++i)
          check_some_rows(out.crop({i % 4 * 960, i / 4 * 540, 960, 540}),
                          reformatted(in[i], {"NV12", {960, 540}}), 271);
      },
      peer));
  add_hand_over_peers(rows.back());
  rows.push_back(unequal_layers_row());
  rows.push_back(text_row());
}
#endif

void add_cpu_mixer_rows(std::vector<Row>& rows) {
  const Trial trial{.elements = "backend=cpu n-threads=1",
                    .size = k1080p,
                    .input = Where::ForeignMemory,
                    .gpu_output = false,
                    .sources = 2,
                    .frames_per_run = 96};
  for (const auto& [name, inset] :
       {std::pair{"picture in picture", Size{480, 270}}, {"cross-fade", k1080p}}) {
    rows.push_back(mixer_row(concat("cpu/mix NV12, ", name), inset_at(inset), trial,
                             inset_check(inset, 0.8, inset != k1080p),
                             "compositor max-threads=1 background=black"));
    rows.back().has_floor = false;
  }
}

}  // namespace cudafx::test
