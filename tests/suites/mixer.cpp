// The pixels of cudavideomixer.

#include <algorithm>
#include <random>
#include <span>

#include "support/messages.h"
#include "support/mix.h"

namespace cudafx::test {
namespace {

constexpr std::array kOperators = {"over", "add", "source"};
constexpr std::array kBackgrounds = {"black", "white", "transparent", "checker"};

std::string frame_of(const std::string& format, Size size) {
  return concat("format=", format, ",width=", size.width, ",height=", size.height);
}

std::vector<int> pixel_of(const Picture& picture, int x, int y) {
  std::vector<int> codes;
  codes.reserve(picture.components());
  for (int c = 0; c < picture.components(); ++c)
    codes.push_back(picture.at(c, x >> picture.x_shift(c), y >> picture.y_shift(c)));
  return codes;
}

// A layer in the frame's own format, unscaled and on whole chroma samples.
struct PlainLayer {
  Picture picture;
  int x;
  int y;
  double alpha;
  std::string op;

  MixInput input() const {
    return {picture, concat("xpos=", x, " ypos=", y, " alpha=", alpha, " operator=", op)};
  }
};

// One sample after the manual, with the alpha of its pixels followed through the layers.
double blended(const Picture& under, bool sees_through, std::span<const PlainLayer> layers, int c,
               int x, int y) {
  const Size block{1 << under.x_shift(c), 1 << under.y_shift(c)};
  double code = under.at(c, x, y);
  std::vector<double> alphas(static_cast<size_t>(block.width) * block.height, sees_through ? 0 : 1);
  for (const auto& [picture, left, top, opacity, op] : layers) {
    double part = 0;
    double whole = 0;
    for (int i = 0; double& alpha : alphas) {
      const int column = min(x * block.width + i % block.width, under.size().width - 1) - left;
      const int row = min(y * block.height + i++ / block.width, under.size().height - 1) - top;
      const bool is_inside = Rect::of(picture.size()).contains(column, row);
      const double own =
          !is_inside ? 0
                     : opacity * (picture.has_alpha()
                                      ? 1.0 * picture.at(kAlpha, column, row) / picture.peak(kAlpha)
                                      : 1);
      const double both = sees_through && op != "source" ? own + alpha * (1 - own) : 1;
      part += op == "source" ? (is_inside ? 1 : 0) : own;
      whole += both;
      if (is_inside)
        alpha = op == "source" ? own : op == "add" && sees_through ? min(own + alpha, 1.0) : both;
    }
    if (part > 0)
      code += (picture.at(c, x - left / block.width, y - top / block.height) - code) * part / whole;
  }
  return c == kAlpha ? alphas[0] * under.peak(kAlpha) : code;
}

}  // namespace

GST_START_TEST(half_transparency_gives_its_known_values) {
  const Picture under = Picture::flat("RGBA", {8, 8}, {100, 100, 100, 255});
  const MixInput over{Picture::flat("RGBA", {8, 8}, {200, 200, 200, 255}), "alpha=0.5"};
  check_near(pixel_of(mix("", {{under}, over}), 3, 3), {150, 150, 150, 255});
  check_near(pixel_of(mix("background=transparent", {over}), 3, 3), {200, 200, 200, 128});
  check_equal(pixel_of(mix("background=transparent", {over}, frame_of("NV12", {16, 8})), 12, 3),
              {16, 128, 128});
}
GST_END_TEST;

GST_START_TEST(seeded_random_stacks_in_every_format) {
  std::mt19937 random(16);  // NOLINT(cert-msc51-cpp): the same cases on every run
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int round = 0; round < 3; ++round) {
    for (const char* format : all_formats()) {
      const Size size{1 + below(round == 0 ? 600 : 70), 1 + below(40)};
      const std::string background = concat("background=", kBackgrounds[below(4)]);
      std::vector<PlainLayer> layers;
      std::vector<MixInput> inputs;
      for (int i = 1 + below(round == 2 ? 15 : 4); i > 0; --i) {
        const char* op = kOperators[below(5) / 2];
        const double alpha = below(2) == 0 ? 1 : (1 + below(99)) / 100.0;
        // Layers that hide all have rules of their own at odd edges.
        const int step = alpha == 1 || op == std::string("source") ? 2 : 1;
        const Size own{step * (1 + below(size.width) / step),
                       step * (1 + below(size.height) / step)};
        layers.push_back({Picture::noise(format, own, random()), 2 * (below(size.width) / 2 - 3),
                          2 * (below(size.height) / 2 - 3), alpha, op});
        inputs.push_back(layers.back().input());
        inputs.back().padding = static_cast<Padding>(below(3));
        inputs.back().cuda = below(3) != 0;
      }
      const Picture under =
          mix(background, {{layers[0].picture, "alpha=0"}}, frame_of(format, size));
      const bool sees_through = background.ends_with("transparent") && under.has_alpha();
      const Route route{.out_fields = frame_of(format, size),
                        .padding = static_cast<Padding>(below(3)),
                        .cuda_out = below(3) != 0};
      in_context(concat(format, " round ", round, ' ', background), [&] {
        check_matches(Mix("cudavideomixer " + background, inputs, route).frame(),
                      {.row =
                           [&](int c, int y) {
                             std::vector<double> row(under.size_of(c).width);
                             for (int x = 0; std::cmp_less(x, row.size()); ++x)
                               row[x] = blended(under, sees_through, layers, c, x, y);
                             return row;
                           },
                       .weighted_by_alpha = true});
      });
    }
  }
}
GST_END_TEST;

GST_START_TEST(unscaled_layers_agree_with_compositor) {
  for (const char* format : {"BGRA", "AYUV", "RGB", "NV12", "I420", "YUY2", "I420_10LE"}) {
    for (const char* background : kBackgrounds) {
      for (const char* op : kOperators) {
        const bool is_transparent = background == std::string("transparent");
        const Picture shape(format, {2, 2});
        // There compositor shows green, or lets a sum of alphas wrap.
        if (is_transparent && !shape.has_alpha() && GST_VIDEO_INFO_IS_YUV(&shape.info())) continue;
        const double most = is_transparent && op == std::string("add") ? 0.4 : 1;
        const std::vector<MixInput> inputs{
            {Picture::noise(format, {40, 30}, 1),
             concat("xpos=-6 ypos=4 zorder=2 alpha=", 0.6 * most)},
            {Picture::noise(format, {36, 24}, 2),
             concat("xpos=20 ypos=-4 zorder=1 alpha=", most, " operator=", op)},
            {Picture::noise(format, {30, 30}, 3),
             concat("xpos=26 ypos=16 zorder=3 alpha=", 0.2 * most, " operator=", op)}};
        const auto by = [&](const char* element) {
          return Mix(concat(element, " background=", background), inputs,
                     {.out_fields = concat("format=", format), .downstream_has_pool = false})
              .frame();
        };
        const Picture ours = by("cudavideomixer");
        const Picture theirs = by("compositor");
        check_equal(ours.size(), theirs.size());
        const auto shown = [](const Picture& picture, int c, int x, int y) {
          return picture.at(c, x, y) *
                 (c < kAlpha && picture.has_alpha() ? picture.at(kAlpha, x, y) / 255.0 : 1);
        };
        for (int c = 0; c < ours.components(); ++c) {
          for (int i = 0, width = ours.size_of(c).width; i < width * ours.size_of(c).height; ++i) {
            const double error =
                shown(ours, c, i % width, i / width) - shown(theirs, c, i % width, i / width);
            check(std::abs(error) <= 3, format, ' ', background, ' ', op, " component ", c, " at ",
                  i % width, ',', i / width, " is off by ", error);
          }
        }
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_scaled_layer_is_what_cudareformat_makes_of_it) {
  constexpr Size kFrame{96, 64};
  const Coding hd{};
  for (const auto& [from, to] : {std::pair{"NV12", "NV12"},
                                 {"BGRx", "I420"},
                                 {"UYVY", "RGB"},
                                 {"P010_10LE", "P010_10LE"},
                                 {"GRAY8", "Y444"}}) {
    const Picture in = Picture::noise(from, {75, 51}, 4);
    const Picture under = Picture::noise(to, kFrame, 5);
    for (const char* method : {"bicubic", "lanczos", "nearest"}) {
      for (const Rect place : {Rect{10, 6, 40, 22}, {-20, -8, 150, 100}}) {
        for (const double alpha : {1.0, 0.7}) {
          const Reformatting job{
              .format = to, .size = place.size(), .method = method, .crop = {3, 2, 70, 48}};
          const Picture out =
              mix("",
                  {{under, "", hd.fields(under)},
                   {in,
                    concat(placed_at(place),
                           "crop-left=3 crop-top=2 crop-right=2 crop-bottom=1 method=", method,
                           " alpha=", alpha),
                    hd.fields(in)}},
                  frame_of(to, kFrame));
          const Reference layer = reformatted(in, job);
          const auto row = [&](int c, int y) {
            const std::vector<int> codes = under.row(c, y);
            std::vector<double> result(codes.begin(), codes.end());
            const int own_y = y - (place.y >> under.y_shift(c));
            if (own_y < 0 || own_y >= place.height >> under.y_shift(c)) return result;
            for (int x = place.x >> under.x_shift(c); const double code : layer.row(c, own_y)) {
              if (x >= 0 && std::cmp_less(x, result.size()))
                result[x] += alpha * (code - result[x]);
              ++x;
            }
            // Converted chroma repeats the frame's edge, and not the layer's.
            if (c > 0 && place.x < 0 && GST_VIDEO_INFO_IS_RGB(&in.info())) result[0] = NAN;
            return result;
          };
          in_context(concat(from, " to ", to, ' ', method, placed_at(place), alpha),
                     [&] { check_matches(out, {.row = row, .tolerance = 1.1, .has_gaps = true}); });
        }
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_wall_of_like_cameras_shows_each_in_its_place) {
  for (const Size cell : {Size{48, 26}, {136, 90}, {42, 20}}) {
    std::vector<MixInput> inputs;
    for (int i = 0; i < 36; ++i) {
      const Rect place{i % 6 * cell.width, i / 6 * cell.height, cell.width, cell.height};
      const Picture in = Picture::noise("NV12", {i == 2 ? 90 : 100, 60}, i);
      inputs.push_back({in, placed_at(place), Coding{}.fields(in)});
    }
    const Picture wall = mix("", inputs);
    for (int i = 0; i < 36; ++i) {
      check_matches(wall.crop({i % 6 * cell.width, i / 6 * cell.height, cell.width, cell.height}),
                    reformatted(inputs[i].picture, {"NV12", cell}), 5);
    }
    inputs[1].settings += "xpos=8";
    check_matches(mix("", inputs).crop({8, 0, cell.width, cell.height}),
                  reformatted(inputs[1].picture, {"NV12", cell}), 5);
  }
}
GST_END_TEST;

GST_START_TEST(layers_of_unequal_sizes_and_crops_share_a_launch) {
  constexpr std::array<Rect, 4> kPlaces{
      {{0, 0, 1280, 720}, {1280, 0, 640, 402}, {1280, 402, 640, 678}, {0, 720, 1280, 360}}};
  const auto crop_of = [](int i) { return Rect{40 * i, 22 * i, 960 - 40 * i, 540 - 22 * i}; };
  for (const char* format : {"NV12", "P010_10LE", "RGBA"}) {
    std::vector<MixInput> inputs;
    for (int i = 0; i < 4; ++i) {
      const Picture in = Picture::noise(format, {960, 540}, i, true);
      inputs.push_back({in,
                        concat(placed_at(kPlaces[i]), "operator=source crop-left=", crop_of(i).x,
                               " crop-top=", crop_of(i).y),
                        Coding{}.fields(in)});
    }
    const Log log;
    const Picture frame = mix("", inputs);
    for (int i = 0; i < 4; ++i)
      check_matches(frame.crop(kPlaces[i]),
                    reformatted(inputs[i].picture,
                                {.format = format, .size = kPlaces[i].size(), .crop = crop_of(i)}),
                    37);
    if (!on_gpu()) continue;
    check_contains(log.text(), "resample a list");
    for (const char* alone : {"resample,", "resample\n"})
      check(log.text().find(alone) == std::string::npos, log.text());
  }
}
GST_END_TEST;

GST_START_TEST(a_logo_gets_no_rim) {
  const Picture logo = Picture::painted(
      "RGBA", {21, 15}, [](int, int x, int y) { return (x / 3 + y / 2) % 2 * 255; });
  for (const char* format : {"RGBA", "NV12", "UYVY", "P010_10LE", "A420", "RGB10A2_LE", "GRAY8"}) {
    const std::string frame = frame_of(format, {64, 48});
    const Picture white = mix("background=white", {{logo, "alpha=0"}}, frame);
    for (const Rect place : {Rect{3, 5, 21, 15}, {7, 1, 50, 41}, {-3, 9, 11, 7}}) {
      in_context(format + placed_at(place), [&] {
        Reference all_white = exactly(white);
        all_white.tolerance = 1;
        check_matches(mix("background=white", {{logo, placed_at(place) + "method=lanczos"}}, frame),
                      all_white);
      });
    }
  }
}
GST_END_TEST;

GST_START_TEST(chroma_at_an_odd_edge_goes_by_the_share_that_is_covered) {
  const Picture red = Picture::flat("NV12", {6, 6}, {81, 88, 240});
  const std::string frame = frame_of("NV12", {16, 16});
  const Picture out = mix("", {{red, "xpos=3 ypos=5"}}, frame);
  check_equal(out.row(0, 5), {16, 16, 16, 81, 81, 81, 81, 81, 81, 16, 16, 16, 16, 16, 16, 16});
  check_equal(out.row(2, 2), {128, 156, 184, 184, 156, 128, 128, 128});
  check_equal(out.row(2, 3), {128, 184, 240, 240, 184, 128, 128, 128});
  check(mix("", {{red, placed_at({0, 0, 7, 16})}, {red, placed_at({7, 0, 9, 16})}}, frame) ==
            Picture::flat("NV12", {16, 16}, {81, 88, 240}),
        "the background shows through an odd join");
}
GST_END_TEST;

GST_START_TEST(an_unscaled_layer_at_an_odd_place_keeps_its_chroma_on_its_luma) {
  const Picture ramp = Picture::painted(
      "NV12", {32, 8}, [](int c, int x, int) { return 40 + (c == 0 ? 4 : 8) * x; });
  const Picture out = mix("", {{ramp, "xpos=5", "chroma-site=mpeg2"}}, frame_of("NV12", {40, 8}));
  for (int x = 10; x < 30; x += 2) check_near({out.at(1, x / 2, 1)}, {out.at(0, x, 2)});
}
GST_END_TEST;

GST_START_TEST(the_cells_of_a_grid_touch_and_follow_the_pads_numbers) {
  std::vector<MixInput> inputs;
  inputs.reserve(5);
  for (int i = 0; i < 5; ++i)
    inputs.push_back(
        {Picture::flat("NV12", {64, 36}, {50 + 10 * i, 100, 100}), concat("zorder=", 9 - i)});
  const Picture wall = mix("layout=grid columns=3", inputs, "width=1280,height=720");
  for (const int row : {0, 1}) {
    std::vector<int> runs = wall.row(0, 180 + 360 * row);
    runs.erase(std::ranges::unique(runs).begin(), runs.end());
    check_equal(runs, row == 0 ? std::vector{50, 60, 70} : std::vector{80, 90, 16});
  }
  check_equal(wall.row(1, 90), std::vector(640, 100));
  check_equal(std::vector{wall.at(0, 9, 59), wall.at(0, 9, 60), wall.at(0, 9, 300)}, {16, 50, 16});
  check_equal(mix("layout=grid", inputs).size(), {64, 36});
}
GST_END_TEST;

GST_START_TEST(sizing_policies_and_pixel_shapes) {
  const Picture stripes =
      Picture::painted("GRAY8", {40, 10}, [](int, int x, int) { return 50 + x / 10 * 50; });
  const auto sized = [&](const char* policy) {
    return mix("", {{stripes,
                     concat(placed_at({0, 0, 20, 10}), "method=nearest sizing-policy=", policy)}});
  };
  check_equal(sized("none").at(0, 0, 0), 50);
  check_equal(sized("cover").at(0, 0, 0), 100);
  const Picture inside = sized("keep-aspect-ratio");
  check_equal(
      std::vector{inside.at(0, 0, 1), inside.at(0, 0, 2), inside.at(0, 19, 6), inside.at(0, 0, 7)},
      {0, 50, 200, 0});
  check_equal(mix("", {{Picture("NV12", {720, 576}), "", "pixel-aspect-ratio=64/45"}}).size(),
              {1024, 576});
}
GST_END_TEST;

GST_START_TEST(hdr_beside_sdr_is_converted_to_the_first_pads_light) {
  const MixInput pq{Picture::flat("P010_10LE", {8, 8}, {573, 512, 512}), "",
                    "colorimetry=bt2100-pq"};
  const MixInput sdr{Picture::flat("NV12", {8, 8}, {235, 128, 128}), "", "colorimetry=bt709"};
  const auto beside = [](const MixInput& first, MixInput second) {
    second.settings += " xpos=8";
    const Picture out = mix("background=white", {first, second}, "width=24");
    return std::vector{out.at(0, 3, 3), out.at(0, 11, 3), out.at(0, 19, 3)};
  };
  check_near(beside(pq, sdr), {573, 573, 573});
  check_near(beside(sdr, pq), {235, 214, 235});
  check_near(beside(pq, {Picture::flat("RGBA", {4, 4}, {255, 255, 255, 99}), "width=8 height=8"}),
             {573, 573, 573});
  MixInput bright = pq;
  bright.fields += ",content-light-level=(string)4000:400";
  check_near(beside(sdr, bright), {235, 197, 235});
}
GST_END_TEST;

GST_START_TEST(a_full_range_counts_without_a_matrix) {
  const MixInput camera{Picture::flat("NV12", {8, 8}, {40, 128, 128}), "", "colorimetry=1:0:0:0"};
  check_near({mix("", {camera}, "format=RGB").at(0, 3, 3)}, {40});
}
GST_END_TEST;

GST_START_TEST(fields_and_eyes_stay_apart) {
  const auto striped = [](Size size) {
    return Picture::painted("NV12", size, [](int, int, int y) { return y % 2 == 0 ? 50 : 200; });
  };
  check(mix("", {{striped({32, 48}), "width=20 height=24", "interlace-mode=interleaved"}}) ==
            striped({20, 24}),
        "the fields mixed");
  const auto eyes = [](Size size) {
    return Picture::painted("GRAY8", size,
                            [&](int, int x, int) { return 2 * x < size.width ? 0 : 200; });
  };
  check(mix("", {{eyes({48, 8}), "width=20", "multiview-mode=side-by-side"}}) == eyes({20, 8}),
        "the eyes mixed");
}
GST_END_TEST;

GST_START_TEST(more_translucent_layers_than_fit_in_scratch) {
  std::vector<MixInput> inputs(20, {Picture::flat("I420", {8, 8}, {235, 128, 128}),
                                    placed_at({0, 0, 64, 64}) + "alpha=0.1"});
  check_near({mix("", inputs).at(0, 9, 9)}, {static_cast<int>(235 - 219 * std::pow(0.9, 20))}, 2);
}
GST_END_TEST;

GST_START_TEST(empty_far_and_vast_layers_neither_overflow_nor_show) {
  const Picture in =
      Picture::painted("GRAY8", {2, 2}, [](int, int x, int) { return 100 + 100 * x; });
  const auto with = [&](const std::string& settings) {
    return mix("zero-size-is-unscaled=false", {{in, settings}}, "width=16,height=16");
  };
  const auto flat = [](int code) { return Picture::flat("GRAY8", {16, 16}, {code}); };
  for (const std::string& settings :
       {placed_at({0, 0, 0, 5}), placed_at({G_MAXINT, G_MAXINT, G_MAXINT, G_MAXINT}),
        placed_at({G_MININT, 0, 1'000'000'000, 16}), std::string("crop-left=2"),
        concat("crop-top=", G_MAXINT, " crop-bottom=", G_MAXINT)})
    check(with(settings) == flat(0), settings, " shows");
  check(with(placed_at({0, 0, G_MAXINT, 1}) + "sizing-policy=keep-aspect-ratio") == flat(0),
        "a picture in the middle of a long layer shows at its end");
  for (const char* policy : {"none", "cover"}) {
    check(with(concat(placed_at({-500'000'000, -500'000'000, 1'000'000'000, 1'000'000'000}),
                      "method=bilinear sizing-policy=", policy)) == flat(150),
          "the middle of a vast layer is wrong");
  }
  check(with(placed_at({0, 0, G_MAXINT, G_MAXINT}) + "method=area") == flat(100),
        "its corner is wrong");
}
GST_END_TEST;

GST_START_TEST(a_hidden_layer_is_not_read) {
  const Picture in = Picture::flat("NV12", {16, 16}, {99, 99, 99});
  Mix wall("cudavideomixer",
           {{.picture = in, .settings = "xpos=5", .cuda = false}, {in}, {in, "xpos=16"}});
  std::vector<BufferPtr> buffers;
  buffers.emplace_back(
      gst_buffer_new_allocate(nullptr, 1, nullptr));  // an error, if it is looked at
  check(picture_of(wall.step(std::move(buffers))) == Picture::flat("NV12", {32, 16}, {99, 99, 99}),
        "the frame is wrong");
}
GST_END_TEST;

GST_START_TEST(all_256_inputs_show_and_one_more_is_refused) {
  std::vector<MixInput> inputs;
  inputs.reserve(256);
  for (int i = 0; i < 256; ++i) inputs.push_back({Picture::flat("RGBx", {8, 8}, {i, 0, 0})});
  Mix wall("cudavideomixer layout=grid", inputs, {.out_fields = "width=64,height=64"});
  check(wall.frame() ==
            Picture::painted("RGBx", {64, 64},
                             [](int c, int x, int y) { return c == 0 ? y / 4 * 16 + x / 4 : 0; }),
        "the wall is wrong");
  check(gst_element_request_pad_simple(wall.pipeline().element("mix").get(), "sink_%u") == nullptr,
        "it took another");
  check_contains(wall.pipeline().messages().take(GST_MESSAGE_WARNING).at(0),
                 "input 257 is refused: a mixer takes up to 256");
}
GST_END_TEST;

GST_START_TEST(inputs_from_other_contexts_and_the_host_mix) {
  const ContextPtr other = new_gpu_context();
  const Picture in = Picture::noise("NV12", {64, 48}, 6);
  Mix wall("cudavideomixer", {{in},
                              {.picture = in, .settings = "xpos=64", .context = other.get()},
                              {.picture = in, .settings = "xpos=128", .cuda = false}});
  for (int frame = 0; frame < 4; ++frame) {
    const SamplePtr sample = wall.step();
    check(is_in_context(gst_sample_get_buffer(sample.get()), shared_gpu_context()),
          "it left the card");
    for (const int x : {0, 64, 128})
      check_matches(picture_of(sample).crop({x, 0, 64, 48}), exactly(in));
  }
}
GST_END_TEST;

static Suite* mixer_suite() {
  Suite* s = suite_create("mixer");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, half_transparency_gives_its_known_values);
  tcase_add_test(tc, seeded_random_stacks_in_every_format);
  tcase_add_test(tc, a_scaled_layer_is_what_cudareformat_makes_of_it);
  tcase_add_test(tc, a_wall_of_like_cameras_shows_each_in_its_place);
  tcase_add_test(tc, layers_of_unequal_sizes_and_crops_share_a_launch);
  tcase_add_test(tc, a_logo_gets_no_rim);
  tcase_add_test(tc, chroma_at_an_odd_edge_goes_by_the_share_that_is_covered);
  tcase_add_test(tc, an_unscaled_layer_at_an_odd_place_keeps_its_chroma_on_its_luma);
  tcase_add_test(tc, the_cells_of_a_grid_touch_and_follow_the_pads_numbers);
  tcase_add_test(tc, sizing_policies_and_pixel_shapes);
  tcase_add_test(tc, hdr_beside_sdr_is_converted_to_the_first_pads_light);
  tcase_add_test(tc, a_full_range_counts_without_a_matrix);
  tcase_add_test(tc, fields_and_eyes_stay_apart);
  tcase_add_test(tc, more_translucent_layers_than_fit_in_scratch);
  tcase_add_test(tc, empty_far_and_vast_layers_neither_overflow_nor_show);
  tcase_add_test(tc, a_hidden_layer_is_not_read);
  tcase_add_test(tc, all_256_inputs_show_and_one_more_is_refused);
  if (on_gpu()) {
    tcase_add_test(tc, inputs_from_other_contexts_and_the_host_mix);
  }
  if (!on_gpu()) {
    tcase_add_test(tc, unscaled_layers_agree_with_compositor);
  }
  return s;
}

CUDAFX_CHECK_SUITE(mixer);

}  // namespace cudafx::test
