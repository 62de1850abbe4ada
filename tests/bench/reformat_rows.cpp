#include <cmath>

#include "bench/table.h"
#include "support/messages.h"
#include "support/zimg.h"

namespace cudafx::test {
namespace {

constexpr Size k4K{3840, 2160};
constexpr Size k1080p{1920, 1080};
constexpr Size k720p{1280, 720};
const Coding kPqVideo{.matrix = 2020, .light = kPq};

// `inside` is the part of the output that isn't border.
Row row_for(const std::string& name, const std::string& format, Size size, const Reformatting& job,
            Rect inside = {}) {
  const Trial trial{
      .elements = concat("cudareformat method=", job.method, " video-direction=", job.direction),
      .format = format,
      .size = size,
      .in_fields = job.in_fields(Picture(format, {2, 2})),
      .out_fields = job.out_fields() + (inside.empty() ? "" : ",pixel-aspect-ratio=1/1")};
  if (inside.empty()) inside = Rect::of(job.size);
  return {name, trial, [=](const std::vector<Picture>& in, const Picture& out) {
            Reformatting picture = job;
            picture.size = inside.size();
            check_matches(inside.size() == out.size() ? out : out.crop(inside),
                          reformatted(in[0], picture), inside.height / 3 + 1);
          }};
}

}  // namespace

#ifdef CUDAFX_HAVE_CUDA
namespace {

// Of the first component, on a few rows of the benchmark's noise.
PeerTime psnr_of(Trial trial, const Reformatting& job) {
  if (!has_element("cudaconvertscale")) return {};
  trial.frames_per_run = 1;
  const Timing timing = time_trial(trial);
  const Picture out = timing.output.value_or(Picture(job.format, job.size));
  const Reference reference = reformatted(timing.inputs[0], job);
  double squares = 0;
  double count = 0;
  for (int y = 100; y < job.size.height; y += 101) {
    const std::vector<double> row = reference.row(0, y);
    for (int x = 0; x < job.size.width; ++x, ++count)
      squares += std::pow(out.at(0, x, y) - row[x], 2);
  }
  return 10 * std::log10(out.peak() * out.peak() * count / squares);
}

}  // namespace

void add_gpu_reformat_rows(std::vector<Row>& rows) {
  const auto add = [&](const std::string& format, Size size, const Reformatting& job,
                       const Rect& inside = {}) {
    const std::string name =
        concat("reformat/", format, ' ', size.height, "p to ", job.format, ' ', job.size, ' ',
               job.direction == "identity" ? job.method : job.direction);
    Row& row = rows.emplace_back(row_for(name, format, size, job, inside));
    Trial theirs = row.trial;
    theirs.elements = "cudaconvertscale video-direction=" + job.direction;
    row.peers.push_back(element_peer(theirs.elements, theirs));
    if (inside.empty()) row.peers.push_back({"its PSNR", [=] { return psnr_of(theirs, job); }});
    if (job.method == "lanczos")
      row.peers.push_back(
          {"NPP", [=] { return time_npp_lanczos(size, job.size, format == "RGBA"); }});
  };
  add("RGBA", k4K, {"RGBA", k1080p, "lanczos"});
  add("RGBA", k4K, {"RGBA", k720p, "lanczos"});
  add("BGRx", k4K, {"NV12", k1080p});
  add("RGBA", k1080p, {"RGBA", k4K, "lanczos"});
  add("NV12", k4K, {"NV12", k1080p, "lanczos"});
  add("NV12", k4K, {"RGBA", k4K});
  add("NV12", k4K, {.format = "NV12", .size = {2160, 3840}, .direction = "90r"});
  add("NV12", k1080p, {"NV12", k4K, "lanczos"});
  add("NV12", k1080p, {"NV12", k720p, "lanczos"});
  add("NV12", k1080p, {"RGBP", {640, 640}}, {0, 140, 640, 360});
  add("P010_10LE", k4K, {"NV12", k1080p});

  const auto add_other = [&](const std::string& format, const Reformatting& job,
                             bool opaque = true) {
    rows.push_back(row_for(concat("reformat-more/", format, opaque ? "" : " with alpha", " to ",
                                  job.format, ' ', job.size, ' ', job.method),
                           format, k4K, job));
    rows.back().trial.opaque = opaque;
    rows.back().trial.frames_per_run = 96;
  };
  add_other("RGBA", {"NV12", k4K});
  add_other("RGBA", {"RGBA", k1080p, "area"});
  add_other("RGBA", {"RGBA", k1080p, "lanczos"}, false);
  add_other("NV12", {"I420", k4K});
  for (const Size size : {Size{320, 180}, {64, 36}, {4, 2}}) add_other("NV12", {"NV12", size});
  add_other("P010_10LE", {"P010_10LE", k1080p});
  add_other("P010_10LE", {"RGB10A2_LE", k4K});
  add_other("UYVY", {"NV12", k4K});
  add_other("RGB", {"UYVY", k1080p});
  add_other("Y444_16LE", {"NV12", k1080p});
  add_other("GBRA", {"RGBA", k1080p}, false);

  const auto add_light = [&](const std::string& format, const Coding& from, const std::string& out,
                             const Coding& to, Size size = k4K) {
    rows.push_back(row_for(concat("light/", from.light.transfer, ' ', format, " to ",
                                  to.light.transfer, ' ', out, ' ', size, ' ', to.site),
                           format, k4K, {out, size, "bicubic", from, to}));
  };
  add_light("P010_10LE", kPqVideo, "NV12", {});
  add_light("P010_10LE", kPqVideo, "NV12", {}, k1080p);
  add_light("P010_10LE", {2020, "cosited", {}, kPq}, "NV12", {.site = "cosited"});
  add_light("P010_10LE", {.matrix = 2020, .light = kHlg}, "NV12", {});
  add_light("P010_10LE", kPqVideo, "P010_10LE", {.matrix = 2020, .light = kHlg});
  add_light("NV12", {}, "P010_10LE", kPqVideo);
  add_light("I420_10LE", kPqVideo, "NV12", {});
  add_light("RGB10A2_LE", kPqVideo, "NV12", {});
  add_light("BGRx", {}, "P010_10LE", kPqVideo);
}
#endif

void add_cpu_reformat_rows(std::vector<Row>& rows) {
  const auto add_row = [&](const std::string& what, const char* format,
                           const Reformatting& job) -> Row& {
    Row& row = rows.emplace_back(row_for("cpu/reformat " + what, format, k1080p, job));
    row.has_floor = false;
    row.trial.elements += " backend=cpu n-threads=1";
    row.trial.input = Where::ForeignMemory;
    row.trial.gpu_output = false;
    row.trial.frames_per_run = 48;
    return row;
  };
  const auto add = [&](const char* format, const Reformatting& job, const char* their_method) {
    Row& row =
        add_row(concat(format, " to ", job.format, ' ', job.size, ' ', job.method), format, job);
    row.peers.push_back(element_peer(concat("videoconvertscale method=", their_method), row.trial));
    if (job.format != "I420" || !Zimg::is_present()) return;
    row.peers.push_back({"zimg", [=, trial = row.trial] {
                           std::vector<Zimg> ring;
                           ring.reserve(kRingFrames);
                           for (int i = 0; i < kRingFrames; ++i)
                             ring.emplace_back(ring_picture(trial, i), job);
                           return time_calls([&](int i) { ring[i].run(); }, trial.frames_per_run,
                                             false);
                         }});
  };
  add("I420", {"I420", k720p, "lanczos"}, "lanczos");
  add("NV12", {"RGBA", k1080p}, "bilinear");
  add_row("PQ I420_10LE to SDR I420", "I420_10LE", {"I420", k1080p, "bicubic", kPqVideo})
      .peers.push_back({"ffmpeg", [] { return time_ffmpeg_tone_mapping(k1080p); }});
}

}  // namespace cudafx::test
