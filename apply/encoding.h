// How an output is encoded, by its kind and by the encoders at hand.
#pragma once

#include <span>

#include "media.h"

namespace cudafx::apply {

struct Quality {
  int level = 75;  // 1 to 100
  bool keeps_hdr = false;
};

class Encoding {
 public:
  // By the extension, or else by `fallback`. Throws if neither is known, or there is no encoder.
  Encoding(const std::string& name, const std::string& fallback, const Quality& quality);

  bool is_picture() const { return container_ == nullptr; }
  bool is_mp4_or_mov() const;
  // Why it isn't what one would expect, or nothing.
  const char* caveat() const { return caveat_; }

  // What the encoder is to be given, as caps.
  std::string pictures() const;
  // Whether the container takes the sound as it is.
  bool copies(const Sound& sound) const;
  // That of the sound itself if it is copied, and else one to encode it in.
  std::string type_for(const Sound& sound) const;

  // Makes an encodebin encode so. Its sounds' profiles have their indices for names.
  void set_up(GstElement* encodebin, std::span<const Sound> sounds) const;

  struct Container;

 private:
  const Container* container_ = nullptr;
  std::string video_type_;
  int level_;
  const char* caveat_ = nullptr;
};

}  // namespace cudafx::apply
