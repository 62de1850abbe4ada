#include "support/messages.h"

#include "support/check.h"

namespace cudafx::test {
namespace {

std::string text_of(const GValue* value) {
  return G_VALUE_HOLDS_STRING(value) ? gst::take_string(g_value_dup_string(value))
                                     : gst::take_string(gst_value_serialize(value));
}

}  // namespace

void Messages::keep(GstMessage* message) {
  const GstStructure* contents = gst_message_get_structure(message);
  const GValue* error = contents != nullptr ? gst_structure_get_value(contents, "gerror") : nullptr;
  if (error != nullptr)
    kept_.emplace_back(message->type,
                       static_cast<const GError*>(g_value_get_boxed(error))->message);
}

std::vector<std::string> Messages::take(GstMessageType type) {
  while (const MiniObjectPtr<GstMessage> message{gst_bus_pop(bus())}) keep(message.get());
  std::vector<std::string> texts;
  for (const auto& [kind, text] : kept_) {
    if (kind == type) texts.push_back(text);
  }
  std::erase_if(kept_, [&](const auto& entry) { return entry.first == type; });
  return texts;
}

bool Messages::wait_for_end() {
  while (const MiniObjectPtr<GstMessage> message{gst_bus_timed_pop(bus(), 300 * GST_SECOND)}) {
    keep(message.get());
    if (message->type == GST_MESSAGE_EOS || message->type == GST_MESSAGE_ERROR)
      return message->type == GST_MESSAGE_EOS;
  }
  throw std::runtime_error("the pipeline hangs");
}

Log::Log() {
  gst_debug_remove_log_function(nullptr);
  gst_debug_set_threshold_for_name("cudafx", GST_LEVEL_INFO);
  const GstLogFunction keep = [](GstDebugCategory*, GstDebugLevel, const gchar*, const gchar*, gint,
                                 GObject*, GstDebugMessage* message, gpointer text) {
    *static_cast<std::string*>(text) += concat(gst_debug_message_get(message), '\n');
  };
  gst_debug_add_log_function(keep, &text_, nullptr);
}

Log::~Log() {
  gst_debug_remove_log_function_by_data(&text_);
  gst_debug_unset_threshold_for_name("cudafx");
  gst_debug_add_log_function(gst_debug_log_default, nullptr, nullptr);
}

bool has_element(const char* name) {
  return ObjectPtr<GstElementFactory>(gst_element_factory_find(name)) != nullptr;
}

ObjectPtr<GstElement> parse_launch(const std::string& description) {
  GError* error = nullptr;
  GstElement* element =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  const std::string problem = error != nullptr ? error->message : "";
  g_clear_error(&error);
  check(element != nullptr, problem, " in ", description);
  return ObjectPtr<GstElement>(GST_ELEMENT_CAST(gst_object_ref_sink(element)));
}

std::vector<GParamSpec*> own_properties(gpointer object) {
  guint count = 0;
  GParamSpec** all = g_object_class_list_properties(G_OBJECT_GET_CLASS(object), &count);
  std::vector<GParamSpec*> own(all, all + count);
  g_free(all);
  std::erase_if(own, [](const GParamSpec* spec) {
    return !g_str_has_prefix(g_type_name(spec->owner_type), "GstCudaFx");
  });
  return own;
}

void set_properties(gpointer object, const std::string& settings) {
  std::istringstream words(settings);
  for (std::string word; words >> word;) {
    const size_t equals = word.find('=');
    gst_util_set_object_arg(G_OBJECT(object), word.substr(0, equals).c_str(),
                            word.substr(equals + 1).c_str());
  }
}

std::string property_of(gpointer object, const char* name) {
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(object), name, &value);
  std::string text = text_of(&value);
  g_value_unset(&value);
  return text;
}

std::string field_of(const GstCaps* caps, const char* name) {
  const GValue* value = gst_structure_get_value(gst_caps_get_structure(caps, 0), name);
  return value != nullptr ? text_of(value) : "";
}

}  // namespace cudafx::test
