// Owning types for FFmpeg's libraries, and all that differs between their versions from 5.1 on.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
}

#include <array>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "core/error.h"

namespace cudafx::apply {

// FFmpeg's destructors take the address of the pointer.
template <auto kFree>
struct AvDeleter {
  template <class T>
  void operator()(T* handle) const {
    kFree(&handle);
  }
};

using FramePtr = std::unique_ptr<AVFrame, AvDeleter<av_frame_free>>;
using PacketPtr = std::unique_ptr<AVPacket, AvDeleter<av_packet_free>>;
using CodecPtr = std::unique_ptr<AVCodecContext, AvDeleter<avcodec_free_context>>;
using BufferRef = std::unique_ptr<AVBufferRef, AvDeleter<av_buffer_unref>>;

inline constexpr AVRational kNanosecond{1, 1000000000};
inline constexpr AVRational kMicrosecond{1, AV_TIME_BASE};

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

inline FramePtr new_frame() {
  return FramePtr(allocated(av_frame_alloc()));
}

inline PacketPtr new_packet() {
  return PacketPtr(allocated(av_packet_alloc()));
}

inline std::string error_text(int result) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(result, text.data(), text.size());
  return text.data();
}

// Returns FFmpeg's result, or if that is negative throws an error that names the attempted action.
inline int checked(int result, const auto&... attempt) {
  if (result < 0) throw Error(Cause::Input, attempt..., ": ", error_text(result));
  return result;
}

inline CodecPtr new_decoder(const AVCodec& codec, const AVStream& stream) {
  CodecPtr decoder(allocated(avcodec_alloc_context3(&codec)));
  checked(avcodec_parameters_to_context(decoder.get(), stream.codecpar), codec.name);
  decoder->pkt_timebase = stream.time_base;
  return decoder;
}

// Sends a frame, or null for the end, and passes on the packets that are then ready. Returns 0 or
// the encoder's error.
inline int run_encoder(AVCodecContext& encoder, const AVFrame* frame, const auto& take) {
  int result = avcodec_send_frame(&encoder, frame);
  while (result >= 0) {
    PacketPtr packet = new_packet();
    result = avcodec_receive_packet(&encoder, packet.get());
    if (result >= 0) take(std::move(packet));
  }
  return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? 0 : result;
}

class Options {
 public:
  Options() = default;
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  ~Options() { av_dict_free(&entries_); }

  void set(const char* key, const auto&... value) {
    av_dict_set(&entries_, key, concat(value...).c_str(), 0);
  }
  AVDictionary** get() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

// A stream's tag, or an empty string. Matroska's keys may end in a language.
inline std::string tag_of(const AVStream& stream, const char* key) {
  const AVDictionaryEntry* entry =
      av_dict_get(stream.metadata, key, nullptr, AV_DICT_IGNORE_SUFFIX);
  return entry != nullptr ? entry->value : "";
}

// Side data is null where it is absent or too short for its type.
template <class T>
const T* side_data(const AVFrame& frame, AVFrameSideDataType type) {
  const AVFrameSideData* side = av_frame_get_side_data(&frame, type);
  return side != nullptr && side->size >= sizeof(T) ? reinterpret_cast<T*>(side->data) : nullptr;
}

enum class FieldOrder : uint8_t { Progressive, TopFirst, BottomFirst };

#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)  // FFmpeg 6.1

template <class T>
const T* side_data(const AVStream& stream, AVPacketSideDataType type) {
  const AVPacketSideData* side = av_packet_side_data_get(stream.codecpar->coded_side_data,
                                                         stream.codecpar->nb_coded_side_data, type);
  return side != nullptr && side->size >= sizeof(T) ? reinterpret_cast<T*>(side->data) : nullptr;
}

inline uint8_t* new_side_data(AVStream& stream, AVPacketSideDataType type, size_t size) {
  return allocated(av_packet_side_data_new(&stream.codecpar->coded_side_data,
                                           &stream.codecpar->nb_coded_side_data, type, size, 0))
      ->data;
}

inline int64_t duration_of(const AVFrame& frame) {
  return frame.duration;
}

inline FieldOrder field_order_of(const AVFrame& frame) {
  if ((frame.flags & AV_FRAME_FLAG_INTERLACED) == 0) return FieldOrder::Progressive;
  return (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0 ? FieldOrder::TopFirst
                                                            : FieldOrder::BottomFirst;
}

inline void set_field_order(AVFrame& frame, FieldOrder fields) {
  if (fields != FieldOrder::Progressive) frame.flags |= AV_FRAME_FLAG_INTERLACED;
  if (fields == FieldOrder::TopFirst) frame.flags |= AV_FRAME_FLAG_TOP_FIELD_FIRST;
}

#else

template <class T>
const T* side_data(const AVStream& stream, AVPacketSideDataType type) {
  size_t size = 0;
  const uint8_t* data = av_stream_get_side_data(&stream, type, &size);
  return size >= sizeof(T) ? reinterpret_cast<const T*>(data) : nullptr;
}

inline uint8_t* new_side_data(AVStream& stream, AVPacketSideDataType type, size_t size) {
  return allocated(av_stream_new_side_data(&stream, type, size));
}

inline int64_t duration_of(const AVFrame& frame) {
  return frame.pkt_duration;
}

inline FieldOrder field_order_of(const AVFrame& frame) {
  if (frame.interlaced_frame == 0) return FieldOrder::Progressive;
  return frame.top_field_first != 0 ? FieldOrder::TopFirst : FieldOrder::BottomFirst;
}

inline void set_field_order(AVFrame& frame, FieldOrder fields) {
  frame.interlaced_frame = fields != FieldOrder::Progressive;
  frame.top_field_first = fields == FieldOrder::TopFirst;
}

#endif

// The pixels that a container cuts off each side, laid out as in AV_PKT_DATA_FRAME_CROPPING.
struct Crop {
  uint32_t top = 0;
  uint32_t bottom = 0;
  uint32_t left = 0;
  uint32_t right = 0;

  bool fits(int width, int height) const {
    return int64_t{top} + bottom < height && int64_t{left} + right < width;
  }
};

#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 19, 100)  // FFmpeg 7.1

inline constexpr bool kFfmpegReadsCrop = true;

inline Crop crop_side_data(const AVStream& stream) {
  const Crop* crop = side_data<Crop>(stream, AV_PKT_DATA_FRAME_CROPPING);
  return crop != nullptr ? *crop : Crop{};
}

#else

inline constexpr bool kFfmpegReadsCrop = false;

inline Crop crop_side_data(const AVStream& /*stream*/) {
  return {};
}

#endif

}  // namespace cudafx::apply
