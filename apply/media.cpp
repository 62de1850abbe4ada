#include "media.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace cudafx::apply {
namespace {

using StreamList = std::unique_ptr<GList, gst::Releaser<gst_discoverer_stream_info_list_free>>;

std::string id_of(gpointer stream) {
  const gchar* id = gst_discoverer_stream_info_get_stream_id(GST_DISCOVERER_STREAM_INFO(stream));
  return id != nullptr ? id : "";
}

Sound sound_of(GstDiscovererAudioInfo* stream) {
  const CapsPtr caps(gst_discoverer_stream_info_get_caps(GST_DISCOVERER_STREAM_INFO(stream)));
  const GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  Sound sound{id_of(stream), gst_structure_get_name(fields),
              static_cast<int>(gst_discoverer_audio_info_get_channels(stream)),
              gst_discoverer_audio_info_get_channel_mask(stream) != 0};
  for (const char* name : {"mpegversion", "layer"}) {
    if (int number = 0; gst_structure_get_int(fields, name, &number))
      sound.type += concat(',', name, '=', number);
  }
  // Muxers name these codecs too, but take only other layouts of them.
  if (sound.type == "audio/x-adpcm" ||
      g_strcmp0(gst_structure_get_string(fields, "stream-format"), "loas") == 0)
    sound.type = "audio/x-raw";
  return sound;
}

// Only pngdec gives 64 bits a pixel, and it has them in the wrong places.
bool is_garbled_png(GstDiscovererVideoInfo* video) {
  const CapsPtr caps(gst_discoverer_stream_info_get_caps(GST_DISCOVERER_STREAM_INFO(video)));
  return gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "image/png") &&
         gst_discoverer_video_info_get_depth(video) == 64;
}

void read_video(GstDiscovererVideoInfo* video, Media& media) {
  media.video_id = id_of(video);
  media.is_picture = gst_discoverer_video_info_is_image(video) != FALSE;
  if (const GstTagList* tags =
          gst_discoverer_stream_info_get_tags(GST_DISCOVERER_STREAM_INFO(video)))
    gst_video_orientation_from_tag(const_cast<GstTagList*>(tags), &media.turn);
  media.size = {static_cast<int>(gst_discoverer_video_info_get_width(video)),
                static_cast<int>(gst_discoverer_video_info_get_height(video))};
  media.pixel = {static_cast<int>(gst_discoverer_video_info_get_par_num(video)),
                 static_cast<int>(gst_discoverer_video_info_get_par_denom(video))};
  if (media.pixel.empty()) media.pixel = {1, 1};
  for (const auto quarter : {GST_VIDEO_ORIENTATION_90R, GST_VIDEO_ORIENTATION_90L,
                             GST_VIDEO_ORIENTATION_UL_LR, GST_VIDEO_ORIENTATION_UR_LL}) {
    if (media.turn != quarter) continue;
    for (Size* size : {&media.size, &media.pixel}) std::swap(size->width, size->height);
  }
}

}  // namespace

Media Media::of(const std::string& path) {
  if (!std::filesystem::is_regular_file(path))
    throw Error(Cause::Input, "there is no file named ", path);
  Media media;
  media.uri =
      gst::take_string(gst_filename_to_uri(std::filesystem::canonical(path).c_str(), nullptr));
  const GObjectPtr<GstDiscoverer> discoverer(gst_discoverer_new(60 * GST_SECOND, nullptr));
  GError* error = nullptr;
  const GObjectPtr<GstDiscovererInfo> info(
      gst_discoverer_discover_uri(discoverer.get(), media.uri.c_str(), &error));
  const std::string why = take_message(error);

  const StreamList videos(gst_discoverer_info_get_video_streams(info.get()));
  const StreamList sounds(gst_discoverer_info_get_audio_streams(info.get()));
  if (!videos && !sounds) {
    throw Error(Cause::Input, path, " holds no video or picture that GStreamer can read",
                why.empty() ? "" : ": ", why);
  }
  if (videos && is_garbled_png(GST_DISCOVERER_VIDEO_INFO(videos->data))) {
    throw Error(Cause::Input, path, " has 16-bit colour, which pngdec garbles; install ",
                "GStreamer's gdkpixbuf plugin, or save it with 8 bits");
  }
  if (videos) read_video(GST_DISCOVERER_VIDEO_INFO(videos->data), media);
  for (const GList* item = sounds.get(); item != nullptr; item = item->next)
    media.sounds.push_back(sound_of(GST_DISCOVERER_AUDIO_INFO(item->data)));
  const GstClockTime duration = gst_discoverer_info_get_duration(info.get());
  media.duration = GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0;
  return media;
}

Media Media::of_video(const std::string& path) {
  Media media = of(path);
  if (!media.video_id) throw Error(Cause::Input, path, " has only sound, and no video or picture");
  return media;
}

void correct_ranks() {
  // pngdec garbles 16-bit pictures, only jpegparse reads which way up a photograph is, and
  // voaacenc has no surround sound.
  constexpr std::array<std::string_view, 3> kBetter{"gdkpixbufdec", "jpegparse", "avenc_aac"};
  const FeatureList all(
      gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY));
  for (const GList* item = all.get(); item != nullptr; item = item->next) {
    GstPluginFeature* feature = GST_PLUGIN_FEATURE(item->data);
    const std::string_view name = GST_OBJECT_NAME(feature);
    if (std::ranges::count(kBetter, name) > 0)
      gst_plugin_feature_set_rank(feature, GST_RANK_PRIMARY + 1);
    // These can hang at the end of a file.
    if (name.starts_with("avdemux_")) gst_plugin_feature_set_rank(feature, GST_RANK_NONE);
  }
}

}  // namespace cudafx::apply
