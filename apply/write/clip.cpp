#include "write/clip.h"

#include "write/tracks.h"
#include "write/video.h"

namespace cudafx::apply {
namespace {

class ClipWriter final : public Writer {
 public:
  ClipWriter(const std::string& name, const Container& container, const WriteOptions& options,
             Control& control)
      : Writer(name),
        keeps_text_(options.keeps_text),
        control_(control),
        muxer_(container, file()),
        video_(muxer_, options, control) {}

  bool is_picture() const override { return false; }
  std::string caps() const override { return video_.caps(); }

  void begin(const Sources& sources) override {
    sources_ = sources;
    if (sources.sound != nullptr) add_tracks(*sources.sound, AVMEDIA_TYPE_AUDIO, open_sound_track);
    if (sources.text != nullptr) add_text(*sources.text);
  }

  void write(GstSample* sample) override {
    GstBuffer* buffer = gst_sample_get_buffer(sample);
    const GstSegment* segment = gst_sample_get_segment(sample);
    GstClockTime time = segment->format == GST_FORMAT_TIME
                            ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, buffer->pts)
                            : buffer->pts;
    if (!GST_CLOCK_TIME_IS_VALID(time)) time = end_;
    if (GstCaps* caps = gst_sample_get_caps(sample); caps != caps_.get()) {
      caps_.reset(gst_caps_ref(caps));
      info_ = info_of(caps);
    }
    end_ = time + duration_of(buffer, info_);
    if (!video_.is_open()) {
      // Video that has nothing to stay in sync with starts at once.
      if (tracks_.empty() && muxer_.format().nb_chapters == 0) start_ = time;
      video_.open(sample, sources_.gpu);
      muxer_.start(sources_.recording);
    }
    video_.write(buffer, info_, max(time, start_) - start_);
  }

  void end_video() override { video_.finish(); }

  void finish() override {
    std::exception_ptr failure;
    try {
      for (const std::unique_ptr<Track>& track : tracks_) track->finish();
    } catch (const Error&) {
      failure = std::current_exception();  // A recording needs its index even so.
    }
    muxer_.finish();
    if (failure) std::rethrow_exception(failure);
  }

 private:
  void add_tracks(Demuxer& demuxer, AVMediaType type, decltype(&open_sound_track) open) {
    for (const AVStream* input : demuxer.streams()) {
      if (input->codecpar->codec_type != type || input->discard == AVDISCARD_ALL) continue;
      std::unique_ptr<Track> track = open({demuxer, *input, muxer_, control_});
      if (!track) continue;
      demuxer.listen([input, &track = *track](const AVStream& stream, const AVPacket& packet) {
        if (&stream == input) track.write(packet);
      });
      tracks_.push_back(std::move(track));
    }
  }

  // Text is kept only on request, since it can name what the fragment has hidden.
  void add_text(Demuxer& demuxer) {
    const std::span chapters(demuxer.format().chapters, demuxer.format().nb_chapters);
    if (keeps_text_) {
      add_tracks(demuxer, AVMEDIA_TYPE_SUBTITLE, open_subtitle_track);
      for (const AVChapter* chapter : chapters) add_chapter(*chapter, demuxer.origin());
      return;
    }
    for (const AVStream* input : demuxer.streams()) {
      if (input->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE)
        control_.note("subtitles are left out; --keep-text keeps them");
    }
    if (!chapters.empty()) control_.note("chapters are left out; --keep-text keeps them");
  }

  void add_chapter(const AVChapter& input, int64_t origin) {
    const int64_t shift = av_rescale_q(origin, kNanosecond, input.time_base);
    if (input.end < shift) return;
    AVFormatContext& format = muxer_.format();
    auto* chapter = static_cast<AVChapter*>(allocated(av_mallocz(sizeof(AVChapter))));
    *chapter = {format.nb_chapters + 1, input.time_base, max<int64_t>(input.start - shift, 0),
                input.end - shift, nullptr};
    av_dict_copy(&chapter->metadata, input.metadata, 0);
    av_dynarray_add(&format.chapters, reinterpret_cast<int*>(&format.nb_chapters), chapter);
  }

  bool keeps_text_;
  Control& control_;
  Muxer muxer_;
  VideoTrack video_;
  std::vector<std::unique_ptr<Track>> tracks_;
  Sources sources_;
  CapsPtr caps_;  // of the last frame, and parsed in info_
  GstVideoInfo info_{};
  GstClockTime start_ = 0;
  GstClockTime end_ = 0;  // of the last frame
};

}  // namespace

std::unique_ptr<Writer> open_clip_writer(const std::string& name, const Container& container,
                                         const WriteOptions& options, Control& control) {
  return std::make_unique<ClipWriter>(name, container, options, control);
}

}  // namespace cudafx::apply
