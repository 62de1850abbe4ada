// Reading what elements say: bus messages, the log, properties and caps fields, all as text.
#pragma once

#include <vector>

#include "support/gpu.h"

namespace cudafx::test {

class Messages {
 public:
  Messages() : bus_(gst_bus_new()) {}
  explicit Messages(GstElement* pipeline) : bus_(gst_element_get_bus(pipeline)) {}
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() { gst_bus_set_flushing(bus_.get(), TRUE); }

  GstBus* bus() const { return bus_.get(); }

  // The errors, warnings or infos since they were last taken.
  std::vector<std::string> take(GstMessageType type);

  // Waits for the end of the stream or an error, and returns whether it was the end.
  bool wait_for_end();

 private:
  void keep(GstMessage* message);

  ObjectPtr<GstBus> bus_;
  std::vector<std::pair<GstMessageType, std::string>> kept_;
};

// Collects what the plugin logs at the INFO level. Only one thread may be logging.
class Log {
 public:
  Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

bool has_element(const char* name);
ObjectPtr<GstElement> parse_launch(const std::string& description);
// Those that an element's or a pad's type or the plugin's base class adds to GStreamer's own.
std::vector<GParamSpec*> own_properties(gpointer object);
// From a list of "name=value".
void set_properties(gpointer object, const std::string& settings);
std::string property_of(gpointer object, const char* name);
// Empty if there is no such field.
std::string field_of(const GstCaps* caps, const char* name);

}  // namespace cudafx::test
