// The GStreamer pipeline around the user's fragments.
//
//     appsrc or SOURCE--upright--EACH--+--FRAGMENT--+--to the writer's caps--appsink
//     appsrc-------------upright--EACH---^ (a mixer)
#pragma once

#include <span>

#include "read/reader.h"
#include "request.h"

namespace cudafx::apply {

class Graph {
 public:
  // The readers are those of the inputs in order, with null for a source. Throws if a fragment is
  // malformed.
  Graph(const Request& request, std::span<const std::unique_ptr<Reader>> readers,
        std::span<const std::unique_ptr<Writer>> writers);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  GstElement* pipeline() const { return pipeline_.get(); }
  // One that a fragment has named. It belongs to the pipeline.
  GstElement* element(const std::string& name) const;
  // Every element, also those inside bins.
  std::vector<ObjectPtr<GstElement>> elements() const;

  GstElement* appsrc(size_t input) const;
  GstElement* appsink(size_t output) const;
  // Where an input enters its first cudareformat, and where an output enters its last.
  GstPad* input_pad(size_t input) const;
  GstPad* output_pad(size_t output) const;
  // Where the first input enters an output's fragment.
  GstPad* fragment_pad(size_t output) const;

  // From "NAME.PROPERTY=VALUE".
  void set(const std::string& setting) const;
  // Has an input cropped and turned, and stretched to the size of its first frame from then on.
  void frame_input(size_t input, const Framing& framing, const GstVideoInfo& first) const;
  // Throws if no frame of that size could reach every output.
  void check_caps() const;
  // Throws if an element has nothing linked to its input, and so would be waited for in vain.
  void check_links() const;
  // The name of an element that has taken EOS and will never pass it on, or an empty string.
  std::string element_that_dropped_eos() const;

  // "cuda" or "cpu", once it has started.
  std::string backend() const;

 private:
  void link_to_mixer(const Request& request,
                     std::span<const std::unique_ptr<Reader>> readers) const;

  size_t outputs_;
  ObjectPtr<GstElement> pipeline_;
};

// An error or a warning from the bus, in the user's terms.
std::string text_of(GstMessage* message);

// Posts an error whose text is complete as it is.
void post_failure(GstElement* element, const std::exception& failure);

}  // namespace cudafx::apply
