// A GLib log handler that lasts for a scope.
#pragma once

#include <functional>

#include "handles.h"

namespace cudafx::apply {

// Passes a log domain's warnings and critical messages to a function, instead of printing them.
class ScopedLogHandler {
 public:
  using Function = std::function<void(std::string_view text)>;

  ScopedLogHandler(const char* domain, Function function)
      : domain_(domain),
        function_(std::move(function)),
        id_(g_log_set_handler(
            domain, gst::combine(G_LOG_LEVEL_WARNING, G_LOG_LEVEL_CRITICAL),
            [](const gchar*, GLogLevelFlags, const gchar* text, gpointer handler) {
              (*static_cast<Function*>(handler))(text);
            },
            &function_)) {}
  ScopedLogHandler(const ScopedLogHandler&) = delete;
  ScopedLogHandler& operator=(const ScopedLogHandler&) = delete;
  ~ScopedLogHandler() { g_log_remove_handler(domain_, id_); }

 private:
  const char* domain_;
  Function function_;
  guint id_;
};

}  // namespace cudafx::apply
