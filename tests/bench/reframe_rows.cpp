#include "bench/table.h"
#include "support/reference_reformat.h"

namespace cudafx::test {
namespace {

// The first window is on the box, or else in the middle: either way from column 656 on. The
// reference is of twice its 607.5 columns.
void check_window(const std::vector<Picture>& in, const Picture& out) {
  const Picture window = in[0].crop({656, 0, 1215, 1080});
  const Reference whole = reformatted(window, {"NV12", {2160, 1920}});
  const auto row = [&, whole](int c, int y) {
    std::vector<double> codes = whole.row(c, y);
    codes.resize(out.size_of(c).width);
    // The reference repeats its edge, where the element has the picture beyond it.
    std::fill_n(codes.begin(), 4, NAN);
    return codes;
  };
  check_some_rows(out, {.row = row, .has_gaps = true}, 131);
}

}  // namespace

void add_reframe_rows(std::vector<Row>& rows, bool on_gpu) {
  for (const bool has_boxes : {true, false}) {
    Trial trial{.elements = on_gpu ? "cudareframe" : "cudareframe backend=cpu n-threads=1",
                .format = "NV12",
                .size = {1920, 1080},
                .out_fields = "width=1080,height=1920",
                .input = on_gpu ? Where::Gpu : Where::OfferedPool,
                .gpu_output = on_gpu,
                .frames_per_run = on_gpu ? 240 : 48,
                .keep_first = true};
    // It swings from side to side, so that the window is nearly always moving.
    const auto add_box = [](GstBuffer* buffer) {
      const double swing = 600 * std::sin(static_cast<double>(buffer->pts) / GST_SECOND);
      gst_buffer_add_video_region_of_interest_meta(buffer, "face", 860 + static_cast<int>(swing),
                                                   300, 200, 200);
    };
    if (has_boxes) trial.decorate = add_box;
    rows.push_back({concat(on_gpu ? "" : "cpu-", "reframe/1080p to 1080x1920, by ",
                           has_boxes ? "boxes" : "motion"),
                    trial,
                    check_window,
                    {},
                    false});
  }
}

}  // namespace cudafx::test
