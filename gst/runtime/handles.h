// Owning types for GLib and GStreamer handles.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

namespace cudafx::gst {

template <auto kRelease>
struct Releaser {
  template <class T>
  void operator()(T* handle) const {
    kRelease(handle);
  }
};

inline void unref_mini_object(void* object) {
  gst_mini_object_unref(GST_MINI_OBJECT_CAST(object));
}

template <class T>
using ObjectPtr = std::unique_ptr<T, Releaser<gst_object_unref>>;
template <class T>
using MiniObjectPtr = std::unique_ptr<T, Releaser<unref_mini_object>>;

using BufferPtr = MiniObjectPtr<GstBuffer>;
using CapsPtr = MiniObjectPtr<GstCaps>;
using EventPtr = MiniObjectPtr<GstEvent>;
using PoolPtr = ObjectPtr<GstBufferPool>;
using StructurePtr = std::unique_ptr<GstStructure, Releaser<gst_structure_free>>;

inline BufferPtr share(GstBuffer* buffer) {
  return BufferPtr(gst_buffer_ref(buffer));
}

template <class T>
ObjectPtr<T> share_object(T* object) {
  return ObjectPtr<T>(static_cast<T*>(gst_object_ref(object)));
}

// Takes ownership of a string that GLib allocated. A null pointer gives the empty string.
inline std::string take_string(gchar* text) {
  const std::unique_ptr<gchar, Releaser<g_free>> owned(text);
  return text != nullptr ? text : "";
}

inline GstTagList* tags_of(GstEvent* event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  return tags;
}

class ObjectLock {
 public:
  explicit ObjectLock(void* object) : object_(GST_OBJECT_CAST(object)) { GST_OBJECT_LOCK(object_); }
  ObjectLock(const ObjectLock&) = delete;
  ObjectLock& operator=(const ObjectLock&) = delete;
  ~ObjectLock() { GST_OBJECT_UNLOCK(object_); }

 private:
  GstObject* object_;
};

class StreamLock {
 public:
  explicit StreamLock(GstPad* pad) : pad_(pad) { GST_PAD_STREAM_LOCK(pad_); }
  StreamLock(const StreamLock&) = delete;
  StreamLock& operator=(const StreamLock&) = delete;
  ~StreamLock() { GST_PAD_STREAM_UNLOCK(pad_); }

 private:
  GstPad* pad_;
};

// Copies a member that is guarded by the object lock of `object`.
template <class T>
T locked_copy(void* object, const T& member) {
  const ObjectLock lock(object);
  return member;
}

// Combines C flags and keeps their enum type, which the | operator would turn into int.
template <class Flags, class... More>
constexpr Flags combine(Flags first, More... more) {
  return static_cast<Flags>((static_cast<unsigned>(first) | ... | static_cast<unsigned>(more)));
}

}  // namespace cudafx::gst
