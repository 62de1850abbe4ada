// Every case runs once on each back end.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "support/check.h"

namespace cudafx::test {

enum class Needs : uint8_t {
  Nothing,
  Media,  // the clips and stills in $CUDAFX_MEDIA
  Time,   // so much that it runs only with --soak
  Gpu,    // these two have no meaning on the other back end, and so aren't counted there
  Cpu,
  Zimg,      // and the media; counted on the GPU only where the build has it
  Hevc,      // x265enc and a decoder; counted on the GPU only where GStreamer has the first
  Text,      // textoverlay; on the CPU only
  App,       // appsrc and appsink, which tests/arm.sh lacks; on the CPU only
  Encoders,  // x264enc and avdec_h264; on the CPU only
  Faces,     // facedetect, and the media; on the CPU only
  Python,    // PyGObject, with the GStreamer under test; on the CPU only
};

struct Registration {
  Registration(const char* file, const char* name, Needs needs, void (*run)()) noexcept;
};

// Of the run in progress.
bool on_gpu();
const char* backend_name();
const std::string& case_name();

std::string media_path(const std::string& name);

// "All formats", less those that this GStreamer doesn't know.
std::vector<const char*> all_formats();

}  // namespace cudafx::test

#define CASE_NEEDING(needs, name)                                \
  static void name();                                            \
  static const ::cudafx::test::Registration name##_registration( \
      __FILE__, #name, ::cudafx::test::Needs::needs, name);      \
  static void name()

#define CASE(name) CASE_NEEDING(Nothing, name)
