#include "elements/mixer/input.h"

#include "elements/reformat/framing.h"
#include "runtime/request_pads.h"

struct GstCudaFxVideoMixerPad {
  GstVideoAggregatorPad parent;
  cudafx::gst::MixerInput* input;
};

struct GstCudaFxVideoMixerPadClass {
  GstVideoAggregatorPadClass parent;
};

G_DEFINE_TYPE(GstCudaFxVideoMixerPad, gst_cudafx_video_mixer_pad, GST_TYPE_VIDEO_AGGREGATOR_PAD)

namespace cudafx::gst {
namespace {

std::vector<Property> make_properties() {
  const auto pixels = [](const About& about, int LayerSettings::* member) {
    return number(about, member, G_MININT, G_MAXINT);
  };
  std::vector<Property> all{
      pixels({"xpos", "X position", "Of the layer's left edge"}, &LayerSettings::xpos),
      pixels({"ypos", "Y position", "Of the layer's top edge"}, &LayerSettings::ypos),
      pixels({"width", "Width", "Of the layer; -1 is the input's"}, &LayerSettings::width),
      pixels({"height", "Height", "Of the layer; -1 is the input's"}, &LayerSettings::height),
      number({"alpha", "Alpha", "The layer's opacity"}, &LayerSettings::alpha, 0, 1),
      choice({"operator", "Operator", "How the layer meets those under it"}, &LayerSettings::op,
             "GstCudaFxOperator",
             {{Operator::Source, "source", "It replaces their colour and alpha"},
              {Operator::Over, "over", "It lies over them"},
              {Operator::Add, "add", "It lies over them, and the alphas add up"}}),
      choice({"sizing-policy", "Sizing policy", "How the picture fits a layer of another shape"},
             &LayerSettings::sizing_policy, "GstCudaFxSizingPolicy",
             {{SizingPolicy::None, "none", "It is stretched"},
              {SizingPolicy::KeepAspectRatio, "keep-aspect-ratio", "It is centred inside"},
              {SizingPolicy::Cover, "cover", "It is cropped to fill"}}),
      method_property(&LayerSettings::method),
  };
  add_crop_properties<LayerSettings>(all);
  for (const Property& property : all)
    property.spec->flags = combine(property.spec->flags, GST_PARAM_CONTROLLABLE);
  return all;
}

const std::vector<Property>& properties() {
  static const auto* all = new std::vector(make_properties());  // a static type's class never goes
  return *all;
}

void init_class(GstVideoAggregatorPadClass* klass) {
  klass->prepare_frame = nullptr;  // which would map every frame to the host
  GObjectClass* object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = [](GObject* pad, guint id, const GValue* value, GParamSpec*) {
    properties()[id - 1].set(MixerInput::of(pad), value);
  };
  object_class->get_property = [](GObject* pad, guint id, GValue* value, GParamSpec*) {
    properties()[id - 1].get(MixerInput::of(pad), value);
  };
  object_class->finalize = [](GObject* pad) {
    delete &MixerInput::of(pad);
    G_OBJECT_CLASS(gst_cudafx_video_mixer_pad_parent_class)->finalize(pad);
  };
  install_properties(object_class, properties(), 1);
}

}  // namespace

GType MixerInput::pad_type() {
  return gst_cudafx_video_mixer_pad_get_type();
}

MixerInput& MixerInput::of(void* pad) {
  return *static_cast<GstCudaFxVideoMixerPad*>(pad)->input;
}

std::vector<Feed> MixerInput::feeds_of(GstElement* mixer) {
  std::vector<Feed> feeds;
  const ObjectLock lock(mixer);
  feeds.reserve(mixer->numsinkpads);
  for (const GList* item = mixer->sinkpads; item != nullptr; item = item->next)
    feeds.push_back(of(item->data).feed(static_cast<GstVideoAggregatorPad*>(item->data)));
  return feeds;
}

CapsPtr MixerInput::announce_caps(const GstCaps* caps) {
  announced_ = Video::from(caps);
  CapsPtr whole(gst_caps_copy(caps));
  const auto [across, down] = announced_.pixel_aspect();
  gst_caps_set_simple(whole.get(), "pixel-aspect-ratio", GST_TYPE_FRACTION, across, down, nullptr);
  const std::string colorimetry =
      take_string(gst_video_colorimetry_to_string(&announced_.info.colorimetry));
  if (announced_.is_tagged && !colorimetry.empty())
    gst_caps_set_simple(whole.get(), "colorimetry", G_TYPE_STRING, colorimetry.c_str(), nullptr);
  return whole;
}

Feed MixerInput::feed(GstVideoAggregatorPad* pad) {
  Feed feed{share_object(GST_PAD_CAST(pad)), number_of(GST_PAD_CAST(pad)), requested(), {}, {}};
  const GstVideoInfo& info = pad->info;
  if (info.finfo == nullptr || GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_UNKNOWN ||
      gst_aggregator_pad_is_inactive(&pad->parent))
    return feed;
  // The base class says when new caps take effect, but passes on only their GstVideoInfo.
  if (!video_ || !gst_video_info_is_equal(&described_, &info) ||
      video_->hdr_fields != announced_.hdr_fields ||
      video_->in_cuda_memory != announced_.in_cuda_memory) {
    Video video = Video::from(CapsPtr(gst_video_info_to_caps(&info)).get());
    video.hdr_fields = announced_.hdr_fields;
    video.in_cuda_memory = announced_.in_cuda_memory;
    video_ = std::make_shared<const Video>(std::move(video));
    described_ = info;
  }
  feed.video = video_;
  GstBuffer* buffer = gst_video_aggregator_pad_get_current_buffer(pad);
  if (buffer != nullptr && !is_gap(buffer)) feed.buffer = share(buffer);
  return feed;
}

}  // namespace cudafx::gst

static void gst_cudafx_video_mixer_pad_class_init(GstCudaFxVideoMixerPadClass* klass) {
  cudafx::gst::init_class(&klass->parent);
}

static void gst_cudafx_video_mixer_pad_init(GstCudaFxVideoMixerPad* self) {
  self->input = new cudafx::gst::MixerInput;
}
