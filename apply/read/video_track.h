// What a container says about its video.
#pragma once

#include "read/demuxer.h"
#include "read/reader.h"

namespace cudafx::apply {

// The track that a player would show, with a warning about any other. The tracks of other
// programmes are discarded. Throws if there is none, or if it can't be shown rightly.
AVStream& choose_video_track(const Demuxer& demuxer, Control& control);

const AVCodec& decoder_for(const Demuxer& demuxer, const AVStream& track);

// The container's crop and display matrix, or else the matrix that the first frame carries.
Framing framing_of(const Demuxer& demuxer, const AVStream& track, const AVFrame& first,
                   Control& control);

}  // namespace cudafx::apply
