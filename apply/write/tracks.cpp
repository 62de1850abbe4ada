#include "write/tracks.h"

namespace cudafx::apply {

std::string TrackRoute::describe() const {
  const AVCodecID codec = input.codecpar->codec_id;
  return concat("track ", input.index, " of ", demuxer.name(), " (",
                codec == AV_CODEC_ID_NONE ? "an unknown codec" : avcodec_get_name(codec), ')');
}

AVStream& TrackRoute::add_stream(const AVCodecParameters& parameters, AVRational time_base) const {
  AVStream& output = muxer.add_stream();
  checked(avcodec_parameters_copy(output.codecpar, &parameters), describe());
  output.codecpar->codec_tag = 0;  // Each container has its own.
  output.time_base = time_base;
  output.disposition = input.disposition;
  if (const std::string language = tag_of(input, "language"); !language.empty())
    av_dict_set(&output.metadata, "language", language.c_str(), 0);
  return output;
}

AVStream& TrackRoute::add_stream(const AVCodecContext& encoder) const {
  const std::unique_ptr<AVCodecParameters, AvDeleter<avcodec_parameters_free>> parameters(
      allocated(avcodec_parameters_alloc()));
  checked(avcodec_parameters_from_context(parameters.get(), &encoder), describe());
  return add_stream(*parameters, encoder.time_base);
}

}  // namespace cudafx::apply
