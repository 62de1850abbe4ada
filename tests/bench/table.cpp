#include "bench/table.h"

#include <future>
#include <map>

#include "support/messages.h"

namespace cudafx::test {

// The references are slow, hence the threads. Nothing is being timed meanwhile.
void check_some_rows(const Picture& output, const Reference& reference, int row_step) {
  if (row_step == 0) row_step = output.size().height / 3 + 1;
  std::map<std::pair<int, int>, std::shared_future<std::vector<double>>> rows;
  for (int c = 0; c < output.components(); ++c) {
    const int last = output.size_of(c).height - 1;
    // Each thread gets a copy of the reference, which may have a cache.
    for (int y = 0; y < last; y += row_step)
      rows[{c, y}] = std::async(std::launch::async, reference.row, c, y);
    rows[{c, last}] = std::async(std::launch::async, reference.row, c, last);
  }
  Reference computed = reference;
  computed.row = [&](int c, int y) {
    return rows.contains({c, y}) ? rows[{c, y}].get() : reference.row(c, y);
  };
  check_matches(output, computed, row_step);
}

Peer element_peer(const std::string& elements, Trial trial) {
  trial.elements = elements;
  trial.keeps_pictures = false;
  const std::string first = elements.substr(0, elements.find(' '));
  return {elements.find('!') == std::string::npos ? first : elements, [=]() -> PeerTime {
            if (!has_element(first.c_str())) return {};
            return time_trial(trial).microseconds;
          }};
}

Checker blur_check(double sigma) {
  return [=](const std::vector<Picture>& in, const Picture& out) {
    check_some_rows(out, blurred(in[0], sigma));
  };
}

Checker convert_check() {
  return [](const std::vector<Picture>& in, const Picture& out) {
    check_some_rows(out, converted(in[0], {.depth = out.peak() > 255 ? 10 : 8, .siting = "mpeg2"}));
  };
}

Checker shrink_check(int factor) {
  return [=](const std::vector<Picture>& in, const Picture& out) {
    check_some_rows(out, shrunk(in[0], out.size(), factor));
  };
}

Checker tiling_check(int columns) {
  return [=](const std::vector<Picture>& in, const Picture& out) {
    check_some_rows(out, {[&](int c, int y) {
                            const int height = in[0].size_of(c).height;
                            std::vector<double> row;
                            for (int column = 0; column < columns; ++column) {
                              const std::vector<int> part =
                                  in[(y / height * columns + column) % in.size()].row(c,
                                                                                      y % height);
                              row.insert(row.end(), part.begin(), part.end());
                            }
                            return row;
                          },
                          0});
  };
}

void add_cpu_rows(std::vector<Row>& rows) {
  const auto on_one_thread = [](const std::string& element, int frames,
                                const std::string& out_fields = "") {
    return Trial{.elements = element + " backend=cpu n-threads=1",
                 .size = {1920, 1080},
                 .out_fields = out_fields,
                 .input = Where::ForeignMemory,
                 .gpu_output = false,
                 .frames_per_run = frames};
  };
  const Trial convert = on_one_thread("cudargba2nv12", 48, "format=NV12");
  rows.push_back({"cpu/RGBA to NV12",
                  convert,
                  convert_check(),
                  {element_peer("videoconvert", convert),
                   {"libyuv", [=] { return time_libyuv_to_nv12(convert); }}},
                  false});
  const Trial halve = on_one_thread("cudadownsample", 48, "width=960,height=540");
  rows.push_back({"cpu/halve RGBA",
                  halve,
                  shrink_check(2),
                  {element_peer("videoscale method=bilinear2", halve),
                   {"libyuv", [=] { return time_libyuv_halve(halve); }}},
                  false});
  const Trial to_720 = on_one_thread("cudadownsample", 12, "width=1280,height=720");
  rows.push_back({"cpu/RGBA to 720p",
                  to_720,
                  shrink_check(0),
                  {element_peer("videoscale method=bilinear2", to_720)},
                  false});
  for (const double sigma : {2, 8, 32, 256}) {
    const Trial blur = on_one_thread(concat("cudablur sigma=", sigma), 12);
    Row& row = rows.emplace_back(
        Row{concat("cpu/blur RGBA, sigma ", sigma), blur, blur_check(sigma), {}, false});
    Trial ayuv = blur;  // the only format that gaussianblur takes
    ayuv.format = "AYUV";
    ayuv.frames_per_run = 3;
    if (sigma == 2) row.peers.push_back(element_peer("gaussianblur sigma=2", ayuv));
    if (sigma <= 8) row.peers.push_back({"OpenCV", [=] { return time_opencv_blur(blur, sigma); }});
  }
  for (Trial trial : {on_one_thread("cudablur sigma=2", 12), to_720}) {
    const bool blurs = trial.out_fields.empty();
    trial.opaque = false;
    rows.push_back({concat("cpu/", blurs ? "blur RGBA, sigma 2" : "RGBA to 720p", ", random alpha"),
                    trial,
                    blurs ? blur_check(2) : shrink_check(0),
                    {},
                    false});
  }
  for (const char* mode : {"exact", "live"}) {
    const Trial carve = on_one_thread(concat("cudaseamcarve width=1440 mode=", mode), 1);
    rows.push_back({concat("cpu/carve to 1440, ", mode), carve, carving_check(), {}, false});
  }

  for (const Size size : {Size{1280, 720}, {1920, 1080}, {3840, 2160}, {7680, 4320}}) {
    const auto add = [&](const char* name, const std::string& element, const Checker& checker) {
      rows.push_back({concat("cpu-sizes/", size, ", ", name),
                      {.elements = element + " backend=cpu",
                       .size = size,
                       .input = Where::ForeignMemory,
                       .gpu_output = false,
                       .frames_per_run = 6},
                      checker,
                      {},
                      false});
    };
    add("blur at sigma 2", "cudablur", blur_check(2));
    add("blur at sigma 32", "cudablur sigma=32", blur_check(32));
    add("to NV12", "cudargba2nv12", convert_check());
    add("factor 2", "cudadownsample factor=2", shrink_check(2));
  }
}

// Whichever seams go, each row must be a selection of the input's pixels, in their order.
Checker carving_check() {
  return [](const std::vector<Picture>& in, const Picture& out) {
    for (int y = 0; y < out.size().height; y += 37) {
      int source = 0;
      for (int x = 0; x < out.size().width; ++x, ++source) {
        const auto differs = [&](int c) { return in[0].at(c, source, y) != out.at(c, x, y); };
        while (source < in[0].size().width && (differs(0) || differs(1) || differs(2))) ++source;
        check(source < in[0].size().width, "row ", y, " is not carved from its input");
      }
    }
  };
}

}  // namespace cudafx::test
