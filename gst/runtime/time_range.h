#pragma once

#include <gst/gst.h>

#include <algorithm>

namespace cudafx::gst {

// A half-open interval of stream time, in nanoseconds. The default covers all time.
struct TimeRange {
  int64_t begin = INT64_MIN;
  int64_t end = INT64_MAX;

  // Returns the interval in which a frame is shown. A frame with neither a duration nor a `period`
  // lasts one nanosecond, and a frame without a timestamp covers all time.
  static TimeRange of(const GstBuffer* frame, const GstSegment& segment, GstClockTime period) {
    if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(frame)) return {};
    const GstClockTime duration = GST_BUFFER_DURATION_IS_VALID(frame) ? frame->duration : period;
    const auto stream_time = [&](GstClockTime position) {
      guint64 magnitude = 0;
      const int sign =
          gst_segment_to_stream_time_full(&segment, GST_FORMAT_TIME, position, &magnitude);
      return sign * static_cast<int64_t>(std::min<guint64>(magnitude, INT64_MAX - 1));
    };
    const int64_t first = stream_time(frame->pts);
    const int64_t last = stream_time(frame->pts + std::min(duration, G_MAXUINT64 - 1 - frame->pts));
    return {std::min(first, last), std::max(std::min(first, last) + 1, std::max(first, last))};
  }

  bool overlaps(const TimeRange& other) const { return begin < other.end && other.begin < end; }
  bool operator==(const TimeRange&) const = default;
};

}  // namespace cudafx::gst
