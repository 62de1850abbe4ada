#include "viewmux/output.h"

#include <algorithm>

#include "base/allocation.h"
#include "base/metadata.h"
#include "base/negotiation.h"
#include "core/copy.h"
#include "core/error.h"
#include "core/fill.h"

namespace cudafx::gst {
namespace {

// All that views must have in common, in words.
std::string kind_of(const Video& video) {
  const GstVideoInfo& info = video.info;
  std::string kind = concat(video.size(), ' ', video.format->name, ", ");
  if (video.format->model == Model::Yuv) {
    auto* matrices = static_cast<GEnumClass*>(g_type_class_ref(GST_TYPE_VIDEO_COLOR_MATRIX));
    kind += concat(g_enum_get_value(matrices, info.colorimetry.matrix)->value_nick, " matrix, ");
    g_type_class_unref(matrices);
  }
  return concat(kind, video.colorimetry().full_range ? "full" : "limited",
                " range, pixel aspect ratio ", info.par_n, '/', info.par_d, ", ",
                gst_video_interlace_mode_to_string(info.interlace_mode));
}

CapsPtr caps_for(const Stream& model, int views, Fraction rate, bool in_cuda_memory) {
  CapsPtr caps(gst_caps_copy(model.caps.get()));
  GstVideoMultiviewMode mode = GST_VIDEO_MULTIVIEW_MODE_MULTIVIEW_FRAME_BY_FRAME;
  if (views <= 2)
    mode = views == 1 ? GST_VIDEO_MULTIVIEW_MODE_MONO : GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME;
  gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, rate.numerator, rate.denominator,
                      "views", G_TYPE_INT, views, "multiview-mode", G_TYPE_STRING,
                      gst_video_multiview_mode_to_caps_string(mode), "multiview-flags",
                      GST_TYPE_VIDEO_MULTIVIEW_FLAGSET, GST_VIDEO_MULTIVIEW_FLAGS_NONE,
                      GST_FLAG_SET_MASK_EXACT, nullptr);
  gst_caps_set_features(
      caps.get(), 0, in_cuda_memory ? gst_caps_features_from_string(kCudaMemoryFeature) : nullptr);
  carry_colour(model.video, gst_caps_get_structure(caps.get(), 0));
  return caps;
}

}  // namespace

GstFlowReturn Output::push(std::span<const ShownView> views, Fraction rate, GstClockTime timestamp,
                           GstClockTime duration) {
  const ShownView& model =
      *std::ranges::find_if(views, [](const ShownView& view) { return view.buffer != nullptr; });
  if (rate != rate_ || !std::ranges::equal(views, negotiated_, {}, &ShownView::stream)) {
    if (!negotiate(views, model, rate))
      return GST_PAD_IS_FLUSHING(self_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }
  for (const ShownView& view : views) {
    if (!view.buffer && !black_) black_ = black_like(model);
    BufferPtr buffer = view.buffer ? prepare(view.buffer.get(), view.stream->video)
                                   : prepare(black_.get(), model.stream->video);
    buffer->pts = timestamp;
    buffer->duration = duration;
    GST_BUFFER_FLAG_UNSET(
        buffer.get(),
        GST_BUFFER_FLAG_DISCONT | static_cast<unsigned>(GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE));
    if (views.size() > 1) GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW);
    if (views.size() > 1 && &view == &views.front())
      GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
    if (const GstFlowReturn flow = gst_aggregator_finish_buffer(self_, buffer.release());
        flow != GST_FLOW_OK)
      return flow;
  }
  return GST_FLOW_OK;
}

bool Output::negotiate(std::span<const ShownView> views, const ShownView& model, Fraction rate) {
  const CapsPtr downstream(gst_pad_peer_query_caps(self_->srcpad, nullptr));
  // Under system caps, views in CUDA memory stay where they are too, and cudacomposite finds them.
  bool in_cuda_memory = names_cuda_memory(downstream.get());
  const std::string kind = kind_of(model.stream->video);
  for (const ShownView& view : views) {
    if (!view.stream) continue;
    in_cuda_memory &= view.stream->video.in_cuda_memory;
    if (const std::string other = kind_of(view.stream->video); other != kind) {
      throw Error(Cause::Input, "the views must match, but ", model.pad_name, " has ", kind,
                  " and ", view.pad_name, " has ", other);
    }
  }
  const CapsPtr caps =
      caps_for(*model.stream, static_cast<int>(views.size()), rate, in_cuda_memory);
  if (!gst_caps_can_intersect(caps.get(), downstream.get())) {
    if (GST_PAD_IS_FLUSHING(self_->srcpad)) return false;
    throw Error(Cause::Input, "downstream doesn't take ",
                take_string(gst_caps_to_string(caps.get())));
  }
  gst_aggregator_set_src_caps(self_, caps.get());
  const MiniObjectPtr<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
  any_layout_will_do_ = in_cuda_memory || (gst_pad_peer_query(self_->srcpad, query.get()) &&
                                           takes_video_meta(query.get()));

  negotiated_.resize(views.size());
  std::ranges::transform(views, negotiated_.begin(), &ShownView::stream);
  rate_ = rate;
  black_.reset();
  return true;
}

// A deep copy has the model's kind of memory and its layout.
BufferPtr Output::black_like(const ShownView& model) {
  BufferPtr black(gst_buffer_copy_deep(model.buffer.get()));
  if (!black) throw Error(Cause::Device, "there is not enough memory for a black view");
  gst_buffer_foreach_meta(
      black.get(),
      [](GstBuffer*, GstMeta** meta, gpointer) -> gboolean {
        if ((*meta)->info->api != GST_VIDEO_META_API_TYPE) *meta = nullptr;
        return TRUE;
      },
      nullptr);
  const Video& video = model.stream->video;
  const Mapping mapping(Layout({black.get(), &video}), GST_MAP_WRITE);
  Cpu cpu(1);
  fill(cpu, mapping.frame(), kOpaqueBlack, video.colorimetry());
  return black;
}

BufferPtr Output::prepare(GstBuffer* buffer, const Video& video) {
  const Layout layout({buffer, &video});
  if (any_layout_will_do_ || layout.is_default()) return shells_.wrap(buffer);

  BufferPtr plain(gst_buffer_new_allocate(nullptr, video.info.size, nullptr));
  Cpu cpu(1);
  copy_frame(cpu, Mapping(layout, GST_MAP_READ).frame(),
             Mapping(Layout({plain.get(), &video}), GST_MAP_WRITE).frame());
  const std::array original{share(buffer)};
  move_metadata(original, plain.get(), {video, video, Geometry::Kept, {}});
  return plain;
}

}  // namespace cudafx::gst
