// Preloaded, this ends a program as NVIDIA's EGL does: it takes its time, and kills the process if
// a streaming thread ends meanwhile.

#include <dlfcn.h>
#include <gst/gst.h>
#include <unistd.h>

#include <atomic>

namespace {

std::atomic<bool> is_exiting = false;

struct ThreadState {
  ~ThreadState() {
    if (is_exiting) _exit(3);
  }
};

// GLib lets an idle thread go after half a second.
[[gnu::destructor]] void linger() {
  is_exiting = true;
  sleep(1);
}

}  // namespace

GstFlowReturn gst_pad_push(GstPad* pad, GstBuffer* buffer) {
  thread_local const ThreadState state;
  static const auto push = reinterpret_cast<decltype(&gst_pad_push)>(
      dlsym(dlopen("libgstreamer-1.0.so.0", RTLD_LAZY), "gst_pad_push"));
  return push(pad, buffer);
}
