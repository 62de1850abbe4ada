// One element in a GstHarness, on the back end under test, with guarded buffers on both sides.
#pragma once

#include <gst/check/gstharness.h>

#include "support/guarded.h"
#include "support/messages.h"
#include "support/reference_reformat.h"
#include "support/suite.h"

namespace cudafx::test {

struct Route {
  std::string in_fields{};   // added to the input's caps
  std::string out_fields{};  // what downstream asks for
  Padding padding = Padding::Aligned;
  // On the GPU, and only where CUDA memory can hold the picture.
  bool cuda_in = true;
  bool cuda_out = true;
  bool pinned = false;              // for the sides in system memory
  bool downstream_has_pool = true;  // if not, it doesn't take video metadata either
  int allocation_queries = 0;       // so far
};

CapsPtr parse_caps(const std::string& text, bool in_cuda_memory);
bool is_cuda(const GstCaps* caps);
// Makes a sink pad offer a guarded pool, as the route says at the time.
void answer_allocation(GstPad* sink, Route& answers);

class Rig {
 public:
  // `description` is as for gst-launch. If it names a back end, that must come to the one under
  // test.
  explicit Rig(const std::string& description, Route route = {});
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  // Sends caps first if the picture needs new ones. The buffer has the next timestamp at 30 fps.
  BufferPtr buffer_for(const Picture& picture);
  GstFlowReturn push(BufferPtr buffer);
  // The next output, with its guards checked. There must be one.
  BufferPtr pull();
  Picture read(const BufferPtr& buffer) const;
  int outputs_waiting() const;

  Picture process(const Picture& picture);
  BufferPtr process(BufferPtr buffer);
  // The text of the one error that the picture draws. Nothing may come out.
  std::string refusal(const Picture& picture) { return refusal(buffer_for(picture)); }
  std::string refusal(BufferPtr buffer);

  void set(const char* property, const std::string& value);
  // Sets those in a list of "name=value".
  void set_all(const std::string& settings);
  void ask_for(const std::string& out_fields);
  // Changes all that is downstream's to say.
  void reroute(Route route);
  void flush();
  // For a stream that starts anew: the next buffer brings caps and a segment again.
  void restart();
  void play_backwards();
  std::string output_field(const char* name) const;

  // Where a pointer at this point of the output arrives upstream, as "x,y".
  std::string source_of(double x, double y);

  int allocation_queries() const { return route_.allocation_queries; }
  GstElement* element() const { return harness_->element; }
  GstHarness* harness() const { return harness_; }
  Messages& messages() { return messages_; }

 private:
  void start_segment();

  Route route_;
  Messages messages_;
  GstHarness* harness_ = nullptr;
  std::string in_caps_;
  GstClockTime frames_ = 0;
};

inline Picture process(const std::string& description, const Picture& picture,
                       const Route& route = {},
                       std::source_location where = std::source_location::current()) {
  return on_behalf_of(where, [&] { return Rig(description, route).process(picture); });
}

// Checks the result against the reference, at aligned and at awkward strides.
void check_element(const std::string& description, const Picture& picture,
                   const Reference& reference, Route route = {},
                   std::source_location where = std::source_location::current());

void check_reformat(const Picture& in, const Reformatting& job,
                    std::source_location where = std::source_location::current());

GstVideoRegionOfInterestMeta* add_box(const BufferPtr& buffer, const Rect& box,
                                      const char* label = "face");
// As "x,y,w,h".
std::vector<std::string> boxes_of(const BufferPtr& buffer);

}  // namespace cudafx::test
