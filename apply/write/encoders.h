// The video encoders, and what --quality means to each.
#pragma once

#include <vector>

#include "ffmpeg/av.h"
#include "write/writer.h"

namespace cudafx::apply {

struct Encoder {
  const char* name;  // FFmpeg's
  AVCodecID codec;
  bool is_on_gpu = false;
  bool writes_captions = false;
  bool supports_interlacing = false;
  // The formats that it takes. Any other is converted to the first.
  std::span<const AVPixelFormat> formats;
  // The context already has its size and frame rate. The rate factor is x264's CRF, from 11 to 51.
  void (*configure)(AVCodecContext& context, Options& options, int rate_factor,
                    const GstCaps* caps);
};

// The encoders that this FFmpeg has for the options: NVENC, and then the best one on the CPU.
// Throws if there is none.
std::vector<const Encoder*> choose_encoders(const WriteOptions& options);

// Caps for frames that every one of those encoders can take.
std::string caps_for(std::span<const Encoder* const> encoders);

}  // namespace cudafx::apply
