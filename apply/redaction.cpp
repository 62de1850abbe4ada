#include "redaction.h"

#include <algorithm>
#include <cmath>

namespace cudafx::apply {
namespace {

std::vector<ObjectPtr<GstElement>> redactors_in(const Graph& graph) {
  std::vector<ObjectPtr<GstElement>> all = graph.elements();
  std::erase_if(all, [](const ObjectPtr<GstElement>& element) {
    return std::string_view(G_OBJECT_TYPE_NAME(element.get())) != "GstCudaFxRedact";
  });
  return all;
}

guint64 count_of(const ObjectPtr<GstElement>& element, const char* property) {
  guint64 count = 0;
  g_object_get(element.get(), property, &count, nullptr);
  return count;
}

std::string string_of(const ObjectPtr<GstElement>& element, const char* property) {
  gchar* text = nullptr;
  g_object_get(element.get(), property, &text, nullptr);
  return gst::take_string(text);
}

// Whether any number before the time ranges lacks a percent sign.
bool has_pixel_coordinates(const std::string& shapes) {
  return g_regex_match_simple(R"((^|[;\n])[^@;\n]*?[0-9.]++(?!\s*%))", shapes.c_str(), G_REGEX_RAW,
                              GRegexMatchFlags{});
}

// Whether the element may be upstream of one of the sinks. That is assumed wherever the links can't
// be followed: out of a bin, or through pads that don't exist yet.
bool may_lead_to(GstElement* start, std::span<GstElement* const> sinks) {
  if (sinks.empty()) return false;
  std::vector<GstElement*> reached{start};
  for (size_t i = 0; i < reached.size(); ++i) {
    GstElement* element = reached[i];
    if (std::ranges::count(sinks, element) > 0) return true;
    if (element->srcpads == nullptr && !GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK))
      return true;
    for (const GList* pad = element->srcpads; pad != nullptr; pad = pad->next) {
      GstObject* next =
          GST_PAD_IS_LINKED(pad->data) ? GST_OBJECT_PARENT(GST_PAD_PEER(pad->data)) : nullptr;
      if (!GST_IS_ELEMENT(next)) return true;
      if (std::ranges::count(reached, GST_ELEMENT(next)) == 0) reached.push_back(GST_ELEMENT(next));
    }
  }
  return false;
}

constexpr const char* kFirstFrameUnhidden = "cudafx-first-frame-unhidden";

}  // namespace

void watch_redaction_of_pictures(const Graph& graph, std::span<GstElement* const> clip_sinks) {
  const auto look = [](GstPad* pad, GstPadProbeInfo*, gpointer) {
    const ObjectPtr<GstElement> redactor(gst_pad_get_parent_element(pad));
    if (count_of(redactor, "frames-hidden") == 0)
      g_object_set_data(G_OBJECT(redactor.get()), kFirstFrameUnhidden, pad);
    return GST_PAD_PROBE_REMOVE;
  };
  for (const ObjectPtr<GstElement>& redactor : redactors_in(graph)) {
    if (!may_lead_to(redactor.get(), clip_sinks))
      gst_pad_add_probe(first_pad(redactor->srcpads), GST_PAD_PROBE_TYPE_BUFFER, look, nullptr,
                        nullptr);
  }
}

std::string redaction_failure(const Graph& graph, bool at_end) {
  for (const ObjectPtr<GstElement>& redactor : redactors_in(graph)) {
    const bool has_hidden_nothing =
        g_object_get_data(G_OBJECT(redactor.get()), kFirstFrameUnhidden) != nullptr ||
        (at_end && count_of(redactor, "frames-hidden") == 0);
    const char* fault = count_of(redactor, "zones-off-frame") > 0
                            ? " has a zone that is off the frame"
                        : has_hidden_nothing ? " has hidden nothing"
                                             : nullptr;
    if (fault != nullptr) {
      return concat("the cudaredact named ", GST_OBJECT_NAME(redactor.get()), fault,
                    "; if that is as it should be, add --allow-unhidden");
    }
  }
  return "";
}

void note_anamorphic_zones(const Graph& graph, Control& control) {
  for (const ObjectPtr<GstElement>& redactor : redactors_in(graph)) {
    const GstVideoInfo video = info_at(first_pad(redactor->sinkpads));
    if (video.par_n == video.par_d || !string_of(redactor, "zone-size").empty() ||
        !has_pixel_coordinates(string_of(redactor, "zones") + ';' +
                               string_of(redactor, "polygons")))
      continue;
    // cudareformat keeps the height as it makes pixels square, and rounds the width to an even one.
    const long width = 2 * std::lround(0.5 * video.width * video.par_n / video.par_d);
    control.note("zones count the ", video.width, 'x', video.height,
                 " pixels of the video, which are not square; for zones that were measured on a "
                 "picture of it, set zone-size=",
                 width, 'x', video.height);
  }
}

}  // namespace cudafx::apply
