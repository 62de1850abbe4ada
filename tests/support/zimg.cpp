#include "support/zimg.h"

#include "support/check.h"

#ifdef CUDAFX_HAVE_ZIMG
#include <cstring>
#include <zimg++.hpp>
#endif

namespace cudafx::test {

#ifdef CUDAFX_HAVE_ZIMG

namespace {

struct alignas(64) CacheLine {
  std::array<uint8_t, 64> bytes;
};

struct AlignedPlanes {
  explicit AlignedPlanes(Picture shape) : picture(std::move(shape)) {
    for (int c = 0; c < 3; ++c) {
      const Size extent = picture.plane_extent(plane_of(c));
      memory[c].resize(static_cast<size_t>(ceil_div(extent.width, 64)) * extent.height);
      buffer.plane[c] = {memory[c].data(), round_up(extent.width, 64), ZIMG_BUFFER_MAX};
    }
  }

  int plane_of(int component) const {
    return static_cast<int>(picture.info().finfo->plane[component]);
  }

  // Calls `copy(ours, offset in a Picture, bytes)` for every row.
  template <class Copy>
  void for_each_row(const Copy& copy) const {
    for (int c = 0; c < 3; ++c) {
      const int p = plane_of(c);
      for (ptrdiff_t y = 0; y < picture.size_of(c).height; ++y) {
        copy(static_cast<uint8_t*>(buffer.plane[c].data) + y * buffer.plane[c].stride,
             picture.info().offset[p] + y * picture.info().stride[p],
             picture.plane_extent(p).width);
      }
    }
  }

  Picture picture;
  std::array<std::vector<CacheLine>, 3> memory;
  zimgxx::zimage_buffer buffer;
};

zimgxx::zimage_format format_of(const Picture& picture, const Coding& coding) {
  const bool is_rgb = GST_VIDEO_INFO_IS_RGB(&picture.info());
  zimgxx::zimage_format format;
  format.width = picture.size().width;
  format.height = picture.size().height;
  format.depth = picture.info().finfo->depth[0];
  format.pixel_type = format.depth > 8 ? ZIMG_PIXEL_WORD : ZIMG_PIXEL_BYTE;
  format.subsample_w = picture.x_shift(1);
  format.subsample_h = picture.y_shift(1);
  format.color_family = is_rgb ? ZIMG_COLOR_RGB : ZIMG_COLOR_YUV;
  format.matrix_coefficients = is_rgb                 ? ZIMG_MATRIX_RGB
                               : coding.matrix == 709 ? ZIMG_MATRIX_BT709
                               : coding.matrix == 601 ? ZIMG_MATRIX_ST170_M
                                                      : ZIMG_MATRIX_BT2020_NCL;
  const auto& [transfer, primaries] = coding.light;
  format.transfer_characteristics = transfer == "pq"    ? ZIMG_TRANSFER_ST2084
                                    : transfer == "hlg" ? ZIMG_TRANSFER_ARIB_B67
                                                        : ZIMG_TRANSFER_BT709;
  format.color_primaries = primaries == "2020" ? ZIMG_PRIMARIES_BT2020
                           : primaries == "p3" ? ZIMG_PRIMARIES_ST432_1
                                               : ZIMG_PRIMARIES_BT709;
  format.pixel_range = coding.full_range.value_or(is_rgb) ? ZIMG_RANGE_FULL : ZIMG_RANGE_LIMITED;
  format.chroma_location = coding.site == "jpeg"    ? ZIMG_CHROMA_CENTER
                           : coding.site == "mpeg2" ? ZIMG_CHROMA_LEFT
                                                    : ZIMG_CHROMA_TOP_LEFT;
  return format;
}

zimgxx::FilterGraph graph_for(const Picture& in, const Picture& out, const Reformatting& job) {
  zimgxx::zfilter_graph_builder_params params;
  params.cpu_type = ZIMG_CPU_AUTO_64B;
  params.nominal_peak_luminance = 203;
  params.resample_filter = params.resample_filter_uv = job.method == "lanczos" ? ZIMG_RESIZE_LANCZOS
                                                       : job.method == "bicubic"
                                                           ? ZIMG_RESIZE_BICUBIC
                                                           : ZIMG_RESIZE_BILINEAR;
  if (job.method == "bicubic") {
    params.filter_param_a = params.filter_param_a_uv = 0;
    params.filter_param_b = params.filter_param_b_uv = 0.5;
  }
  return zimgxx::FilterGraph::build(format_of(in, job.from), format_of(out, job.to), &params);
}

}  // namespace

struct Zimg::State {
  State(const Picture& model, const Reformatting& job)
      : in(model),
        out(Picture(job.format, job.size)),
        graph(graph_for(model, out.picture, job)),
        scratch(graph.get_tmp_size() / sizeof(CacheLine) + 1) {}

  AlignedPlanes in;
  AlignedPlanes out;
  zimgxx::FilterGraph graph;
  std::vector<CacheLine> scratch;
};

bool Zimg::is_present() {
  return true;
}

Zimg::Zimg(const Picture& in, const Reformatting& job) : state_(std::make_shared<State>(in, job)) {
  state_->in.for_each_row([&](uint8_t* row, size_t offset, int bytes) {
    std::memcpy(row, in.bytes() + offset, bytes);
  });
}

void Zimg::run() const {
  state_->graph.process(state_->in.buffer.as_const(), state_->out.buffer, state_->scratch.data());
}

Picture Zimg::result() const {
  Picture picture = state_->out.picture;
  state_->out.for_each_row([&](const uint8_t* row, size_t offset, int bytes) {
    std::memcpy(picture.bytes() + offset, row, bytes);
  });
  return picture;
}

#else

bool Zimg::is_present() {
  return false;
}

Zimg::Zimg(const Picture& /*in*/, const Reformatting& /*job*/) {
  check(false, "this build has no zimg");
}

void Zimg::run() const {}

Picture Zimg::result() const {
  return {"GRAY8", {1, 1}};
}

#endif

}  // namespace cudafx::test
