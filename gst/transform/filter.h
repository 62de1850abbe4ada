// What an element is, once the base class has taken away negotiation, memory and metadata.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/device.h"
#include "meta/provenance.h"
#include "runtime/handles.h"
#include "runtime/plan.h"
#include "runtime/report.h"
#include "runtime/settings.h"
#include "runtime/time_range.h"

namespace cudafx::gst {

// An input, as a filter sees it before there is an output.
struct InputFrame {
  const Plan& plan;
  int view;         // counts the buffers of a bundle
  uint64_t number;  // rises from each to the next
  GstBuffer* buffer;
  TimeRange when;
  std::span<const Link> links;  // for each of its buffers
};

// Runs some work on an input's first view, on the device that has it.
using ReadPixels = std::function<void(const PictureWork&)>;

// The making of one output picture.
struct ProcessArgs {
  const Plan& plan;
  Device& device;
  std::span<const Picture> inputs;  // several only if the plan joins views
  const Picture& output;
  int view;
  GstBuffer* buffer;  // the first input's
  // If the geometry is warped, the filter moves the inputs' plain boxes and adds its warps.
  std::vector<Box>& boxes;
  std::vector<Mesh>& meshes;
};

enum class TransformMode : uint8_t {
  Unchanged,  // the output equals the input
  InPlace,    // the filter can work with the input as its output
  OutOfPlace,
};

// What an element does about overlay compositions.
enum class OverlayPolicy : uint8_t {
  Forward,
  BlendFirst,     // by upstream, or if they still come by the base class
  BlendInFilter,  // by the filter, which leaves frames without any alone
};

// Any of these may throw an Error.
class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  virtual ~Filter() = default;

  // From any thread, at any time.

  // Removes the fields in which output and input may differ.
  virtual void remove_changing_fields(GstStructure* /*caps*/) const {}
  // Narrows `in` to what best suits `out`. Only a hint, for sources that have a choice.
  virtual void suggest_input(const GstStructure* /*out*/, GstStructure* /*in*/) const {}
  // Where in the input a point of the output comes from.
  virtual Point source_of(const Plan& plan, const Device& /*device*/, Point point) const {
    return plan.map.source_of(point);
  }

  // From the streaming thread.

  // Puts changed properties into force. Returns whether that calls for a new plan.
  virtual bool latch_settings() = 0;
  // See a tag or the start of a stream, which they may change, and each buffer's crop. These too
  // return whether that calls for a new plan.
  virtual bool handle_event(MiniObjectPtr<GstEvent>& /*event*/) { return false; }
  virtual bool handle_crop_meta(Size /*frame*/, const Rect& /*visible*/) { return false; }
  // Makes that new plan out of a copy of the old, if the caps can stay. Returns whether they can.
  virtual bool update_plan(Plan& /*plan*/) const { return false; }
  // Fixes the changing fields of `out`, which holds what downstream allows, and completes a plan
  // that has only its input and views. Or throws the reason why that can't be done.
  virtual void negotiate(Plan& /*plan*/, GstStructure* /*out*/) const {}
  // Whether the settings leave every frame as it is.
  virtual bool is_passthrough(const Plan& /*plan*/) const { return false; }

  // Sees every buffer as it arrives, which is the plan's look-ahead before its turn.
  virtual void preview(const InputFrame& /*input*/, const ReadPixels& /*look*/) {}
  // Sees it again before process() does, also if it is then dropped for being late.
  virtual TransformMode prepare(const InputFrame& /*input*/) { return TransformMode::OutOfPlace; }
  // And then gives its map, if that is not the same for every frame.
  virtual std::optional<CoordinateMap> map_at(const InputFrame& /*input*/) { return std::nullopt; }
  virtual void process(const ProcessArgs& args) = 0;
  // Whether process() moves no more bytes than the frames hold, and so gains nothing from copies of
  // them in faster memory.
  virtual bool is_single_pass(const Plan& /*plan*/) const { return false; }

  enum class ResetCause : uint8_t { Flush, Eos, NewCaps, Stop };
  // The frames that follow don't continue those before. At a stop, device memory must go.
  virtual void reset(ResetCause /*cause*/) {}

  // The base class posts them once the frame's memory is unmapped.
  void warn(const std::string& text) { warnings_.push_back(text); }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  void log(const std::string& text) const { GST_INFO_OBJECT(element_, "%s", text.c_str()); }
  // For long work outside process().
  const CancelFlag& cancelled() const { return *cancelled_; }

  void attach_to(GstElement* element, const CancelFlag& cancelled) {
    element_ = element;
    cancelled_ = &cancelled;
  }

 private:
  GstElement* element_ = nullptr;
  const CancelFlag* cancelled_ = &kNeverCancelled;
  std::vector<std::string> warnings_;
};

template <class Settings>
class FilterWith : public Filter, public SettingsStore<Settings> {
 public:
  using SettingsStore<Settings>::SettingsStore;

  bool latch_settings() final { return this->latch(); }
};

}  // namespace cudafx::gst
