#include "encoding.h"

#include <algorithm>
#include <filesystem>
#include <map>

namespace cudafx::apply {

struct Encoding::Container {
  const char* type;
  const char* muxer;
  std::array<const char*, 2> sounds;  // to encode in, the best first
};

namespace {

constexpr const char* kAac = "audio/mpeg,mpegversion=4";
constexpr const char* kMp3 = "audio/mpeg,mpegversion=1,layer=3";
constexpr const char* kOpus = "audio/x-opus";
constexpr const char* kH264 = "video/x-h264";
constexpr const char* kH265 = "video/x-h265";
constexpr const char* kJpeg = "image/jpeg";
constexpr const char* kPng = "image/png";

constexpr Encoding::Container kMp4{"video/quicktime,variant=iso", "mp4mux", {kAac, kMp3}};
constexpr Encoding::Container kMov{"video/quicktime,variant=apple", "qtmux", {kAac, kMp3}};
constexpr Encoding::Container kMkv{"video/x-matroska", "matroskamux", {kOpus, kAac}};

bool has_encoder(const char* type) {
  const FeatureList all(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_ENCODER, GST_RANK_MARGINAL));
  return FeatureList(gst_element_factory_list_filter(all.get(), caps_of(type).get(), GST_PAD_SRC,
                                                     FALSE)) != nullptr;
}

// An encoder's delay is so many samples, which at a camera's 8 kHz is a fifth of a second. One that
// can't keep all channels would choose mono.
CapsPtr samples_to_encode(const Sound& sound) {
  if (sound.channels > 2 && !sound.has_positions) {
    throw Error(Cause::Input, "the sound's ", sound.channels,
                " channels don't say where they belong, and so can't be encoded; .mkv keeps them "
                "as they are");
  }
  return caps_of(
      concat("audio/x-raw,rate={48000,44100},channels=[", clamp(sound.channels, 1, 2), ",8]"));
}

// Every encoder has its own words for the same thing.
void set_quality(GstBin* /*encodebin*/, GstElement* element, gpointer level_pointer) {
  const int level = GPOINTER_TO_INT(level_pointer);
  const std::string crf = concat(51 - level * 2 / 5);
  const GstElementFactory* factory = gst_element_get_factory(element);
  const std::string_view name = factory != nullptr ? GST_OBJECT_NAME(factory) : "";
  std::map<const char*, std::string> settings;
  if (name == "x264enc") {
    // With a buffer, the default bit rate would still be its limit.
    settings = {{"pass", "qual"},
                {"quantizer", crf},
                {"vbv-buf-capacity", "0"},
                {"speed-preset", "veryfast"}};
  }
  if (name == "x265enc")
    settings = {{"option-string", "log-level=error:crf=" + crf}, {"speed-preset", "veryfast"}};
  if (name == "nvh264enc" || name == "nvh265enc")
    settings = {{"rc-mode", "vbr"}, {"const-quality", crf}};
  if (name == "jpegenc") settings = {{"quality", concat(50 + level / 2)}};
  for (const auto& [property, value] : settings)
    gst_util_set_object_arg(G_OBJECT(element), property, value.c_str());
}

}  // namespace

Encoding::Encoding(const std::string& name, const std::string& fallback, const Quality& quality)
    : level_(quality.level) {
  const std::map<std::string, std::pair<const Container*, const char*>> kinds{
      {".mp4", {&kMp4, kH264}},  {".mov", {&kMov, kH264}},   {".mkv", {&kMkv, kH264}},
      {".png", {nullptr, kPng}}, {".jpg", {nullptr, kJpeg}}, {".jpeg", {nullptr, kJpeg}}};
  auto kind = kinds.find(
      gst::take_string(g_ascii_strdown(std::filesystem::path(name).extension().c_str(), -1)));
  if (kind == kinds.end()) kind = kinds.find('.' + fallback);
  if (kind == kinds.end())
    throw Error(Cause::Settings, name, " must end in .mp4, .mkv, .mov, .png or .jpg");
  std::tie(container_, video_type_) = kind->second;

  if (quality.keeps_hdr) {
    if (is_picture()) throw Error(Cause::Settings, name, " can't hold HDR; leave out --hdr");
    video_type_ = kH265;
  } else if (!is_picture() && !has_encoder(kH264)) {
    caveat_ = "GStreamer has no H.264 encoder here, so the video is Motion JPEG";
    video_type_ = kJpeg;
    if (container_ == &kMp4) container_ = &kMov;
  }
  if (!has_encoder(video_type_.c_str()))
    throw Error(Cause::Input, "GStreamer has no encoder for ", video_type_, " here");
}

bool Encoding::is_mp4_or_mov() const {
  return container_ == &kMp4 || container_ == &kMov;
}

std::string Encoding::pictures() const {
  const std::string square = is_picture() ? ",pixel-aspect-ratio=1/1" : "";
  if (video_type_ == kPng) return "video/x-raw,format={RGB,RGBA,GRAY8},colorimetry=sRGB" + square;
  // A JPEG says nothing of its colours, which are full-range BT.601.
  if (video_type_ == kJpeg)
    return "video/x-raw,format=I420,colorimetry=1:4:7:1,chroma-site=jpeg" + square;
  // Players take this siting and a limited range for granted.
  return concat(
      "video/x-raw(ANY),chroma-site=mpeg2,width=[2,16384,2],height=[2,16384,2],",
      video_type_ == kH265
          ? "format={P010_10LE,I420_10LE},colorimetry={bt709,bt601,bt2020-10,bt2100-pq,bt2100-hlg}"
          : "format={NV12,I420},colorimetry={bt709,bt601}");
}

bool Encoding::copies(const Sound& sound) const {
  const ObjectPtr<GstElementFactory> muxer(gst_element_factory_find(container_->muxer));
  // Those muxers swap the bytes of Opus's header, and other players then skip its first 0.3 s.
  const bool is_garbled = !GST_CHECK_VERSION(1, 24, 0) && sound.type == kOpus && is_mp4_or_mov();
  return muxer && !is_garbled &&
         gst_element_factory_can_sink_any_caps(muxer.get(), caps_of(sound.type).get());
}

std::string Encoding::type_for(const Sound& sound) const {
  if (copies(sound)) return sound.type;
  const auto* type = std::ranges::find_if(container_->sounds, has_encoder);
  if (type == container_->sounds.end())
    throw Error(Cause::Input, "GStreamer has no encoder here for sound that is ", sound.type);
  return *type;
}

void Encoding::set_up(GstElement* encodebin, std::span<const Sound> sounds) const {
  g_signal_connect(encodebin, "element-added", G_CALLBACK(set_quality), GINT_TO_POINTER(level_));
  GstEncodingVideoProfile* video =
      gst_encoding_video_profile_new(caps_of(video_type_).get(), nullptr, nullptr, 1);
  gst_encoding_video_profile_set_variableframerate(video, TRUE);
  GObjectPtr<GstEncodingProfile> profile(GST_ENCODING_PROFILE(video));
  if (!is_picture()) {
    GstEncodingContainerProfile* all = gst_encoding_container_profile_new(
        nullptr, nullptr, caps_of(container_->type).get(), nullptr);
    gst_encoding_container_profile_add_profile(all, profile.release());
    profile.reset(GST_ENCODING_PROFILE(all));
    gst_encoding_profile_set_preset_name(profile.get(), container_->muxer);
    for (size_t i = 0; i < sounds.size(); ++i) {
      const std::string type = type_for(sounds[i]);
      const CapsPtr limits = copies(sounds[i]) ? nullptr : samples_to_encode(sounds[i]);
      GstEncodingProfile* sound = GST_ENCODING_PROFILE(
          gst_encoding_audio_profile_new(caps_of(type).get(), nullptr, limits.get(), 0));
      gst_encoding_profile_set_name(sound, concat(i).c_str());
      gst_encoding_container_profile_add_profile(all, sound);
    }
  }
  gst_util_set_object_arg(G_OBJECT(encodebin), "flags", "no-video-conversion");
  g_object_set(encodebin, "profile", profile.get(), nullptr);
}

}  // namespace cudafx::apply
