#include "job.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>
#include <set>

#include "decoding.h"
#include "frame_times.h"
#include "probes.h"

namespace cudafx::apply {
namespace {

using MessagePtr = gst::MiniObjectPtr<GstMessage>;

constexpr const char* kDisagreement =
    "the elements can't agree on a format or a size; cudareformat between them converts any";

// On a terminal it takes the place of the line of progress.
std::ostream& say(const char* kind) {
  return std::cerr << (isatty(STDERR_FILENO) ? "\r\033[K" : "") << kind << ": ";
}

std::string own(const char* part, size_t index) {
  return concat(part, '-', index);
}

// With the link that leads to it.
std::string then(const std::string& fragment) {
  return fragment.find_first_not_of(" \t\n") == std::string::npos ? "" : " ! " + fragment;
}

std::string text_of(GstMessage* message) {
  const GstStructure* fields = gst_message_get_structure(message);
  const auto* error =
      static_cast<const GError*>(g_value_get_boxed(gst_structure_get_value(fields, "gerror")));
  const gchar* details = gst_structure_get_string(fields, "debug");
  if (details != nullptr && std::string_view(details).find("not-negotiated") != std::string::npos)
    return kDisagreement;
  // The first line of the details is a place in GStreamer's source.
  const gchar* cause = details != nullptr ? std::strchr(details, '\n') : nullptr;
  return concat(GST_MESSAGE_SRC_NAME(message), ": ", error->message, cause != nullptr ? cause : "");
}

// Where the stream from here first enters an element that takes further inputs.
GstPad* mixer_pad_after(GstElement* element) {
  for (GstPad* pad = nullptr;
       (pad = first_pad(element->srcpads)) != nullptr && GST_PAD_IS_LINKED(pad);) {
    const GstPadTemplate* kind = GST_PAD_PAD_TEMPLATE(GST_PAD_PEER(pad));
    element = GST_PAD_PARENT(GST_PAD_PEER(pad));
    if (kind != nullptr && kind->presence == GST_PAD_REQUEST) return GST_PAD_PEER(pad);
  }
  throw Error(Cause::Settings,
              "further inputs need a mixer in the fragment, such as cudavideomixer");
}

// Of a value that is out of range GLib only warns, and leaves the default in force.
class RangeWatch {
 public:
  RangeWatch()
      : handler_(g_log_set_handler(
            kDomain, gst::combine(G_LOG_LEVEL_WARNING, G_LOG_LEVEL_CRITICAL),
            [](const gchar*, GLogLevelFlags, const gchar* text, gpointer complaint) {
              *static_cast<std::string*>(complaint) = text;
            },
            &complaint_)) {}
  RangeWatch(const RangeWatch&) = delete;
  RangeWatch& operator=(const RangeWatch&) = delete;
  ~RangeWatch() { g_log_remove_handler(kDomain, handler_); }

  void check() const {
    if (!complaint_.empty()) throw Error(Cause::Settings, "in the fragment: ", complaint_);
  }

 private:
  static constexpr const char* kDomain = "GLib-GObject";
  std::string complaint_;
  guint handler_;
};

void refuse_to_overwrite_inputs(const Request& request) {
  std::vector<std::string> used = request.more_inputs;
  used.push_back(request.sound);
  if (!request.input_is_source) used.push_back(request.input);
  std::set<std::filesystem::path> written;
  for (const auto& [name, fragment] : request.outputs) {
    for (const std::string& input : used) {
      if (std::error_code unknown; std::filesystem::equivalent(input, name, unknown))
        throw Error(Cause::Settings, name, " is both an input and the output");
    }
    if (!written.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(name))).second)
      throw Error(Cause::Settings, name, " is named as an output twice");
  }
}

}  // namespace

Job::Job(Request request) : request_(std::move(request)) {
  refuse_to_overwrite_inputs(request_);
  if (!request_.more_inputs.empty() && request_.outputs.size() > 1)
    throw Error(Cause::Settings, "further inputs go with one output only");
  for (const auto& [name, fragment] : request_.outputs)
    encodings_.emplace_back(name, request_.fallback_format, request_.quality);
  std::vector<std::optional<Media>> inputs(1);
  if (!request_.input_is_source) inputs[0] = Media::of_video(request_.input);
  for (const std::string& path : request_.more_inputs) inputs.emplace_back(Media::of_video(path));
  if (const std::optional<Media>& main = inputs[0]) duration_ = main->duration;

  build_video(inputs);
  const std::optional<Media> sound = request_.sound.empty() ? inputs[0] : Media::of(request_.sound);
  for (size_t i = 0; i < request_.outputs.size(); ++i) add_output(i, sound);
  watch_input();
}

Job::~Job() {
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

void Job::build_video(std::span<const std::optional<Media>> inputs) {
  const RangeWatch ranges;
  GError* error = nullptr;
  GstElement* pipeline =
      gst_parse_launch_full(description().c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline == nullptr) throw Error(Cause::Settings, "in the fragment: ", take_message(error));
  pipeline_.reset(GST_ELEMENT_CAST(gst_object_ref_sink(pipeline)));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const std::optional<Media>& media = inputs[i]) add_input(i, *media);
    time_every_frame(element(own("decoded", i)));
    gst_pad_add_probe(first_pad(element(own("upright", i))->sinkpads),
                      gst::combine(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, GST_PAD_PROBE_TYPE_PULL),
                      wish_for_no_colour, nullptr, nullptr);
  }
  if (inputs.size() > 1) link_to_mixer(inputs);
  ranges.check();
}

// A picture stays for as long as any clip plays. With no clip, that would be for ever.
void Job::link_to_mixer(std::span<const std::optional<Media>> inputs) const {
  const auto is_picture = [](const std::optional<Media>& media) {
    return media && media->is_picture;
  };
  const bool has_clip = !std::ranges::all_of(inputs, is_picture);
  GstPad* first = mixer_pad_after(element(own("branch", 0)));
  for (size_t i = 0; i < inputs.size(); ++i) {
    GstElement* input = element(own("input", i));
    if (i > 0 && !gst_element_link(input, GST_PAD_PARENT(first)))
      throw Error(Cause::Settings, "the mixer won't take ", request_.more_inputs[i - 1]);
    GstPad* pad = i > 0 ? mixer_pad_after(input) : first;
    if (has_clip && is_picture(inputs[i]) && GST_IS_VIDEO_AGGREGATOR_PAD(pad))
      g_object_set(pad, "repeat-after-eos", TRUE, nullptr);
  }
}

// No file's name is in it. videoconvert works only on the few formats that cudafx lacks.
std::string Job::description() const {
  std::string text = request_.input_is_source ? request_.input + " ! " : "";
  for (size_t i = 0; i <= request_.more_inputs.size(); ++i) {
    text +=
        concat("videoconvert name=", own("decoded", i), " ! cudareformat name=", own("upright", i),
               " ! capsfilter name=", own("size", i), then(request_.each),
               " ! queue name=", own("input", i), ' ');
    if (i == 0) text += "! tee name=branches ";
  }
  for (size_t i = 0; i < request_.outputs.size(); ++i) {
    text += concat("branches. ! queue name=", own("branch", i), then(request_.outputs[i].fragment),
                   " ! cudareformat dither=true crop-to-fill=true ! ", encodings_[i].pictures(),
                   " ! queue name=", own("result", i), ' ');
  }
  return text;
}

// It is turned from the start, and not when its tag comes, so that no element sees the other size.
void Job::add_input(size_t index, const Media& media) {
  g_object_set(element(own("upright", index)), "video-direction", media.turn, "add-borders", FALSE,
               nullptr);
  // Or caps later in a fragment could have it scaled first, and zones would miss their places.
  const CapsPtr size =
      caps_of(concat("video/x-raw(ANY),width=", media.size.width, ",height=", media.size.height,
                     ",pixel-aspect-ratio=", media.pixel.width, '/', media.pixel.height));
  g_object_set(element(own("size", index)), "caps", size.get(), nullptr);
  std::map<std::string, ObjectPtr<GstPad>> pads;
  pads[media.video_id.value_or("")] =
      gst::share_object(first_pad(element(own("decoded", index))->sinkpads));
  add_decoder(pipeline_.get(), media, "video/x-raw(ANY)", std::move(pads));
}

// The sound has a reader of its own, so that no delay of the video can hold it up, or it the video.
void Job::add_output(size_t index, const std::optional<Media>& sound) {
  const Encoding& encoding = encodings_[index];
  if (encoding.caveat() != nullptr) say("warning") << encoding.caveat() << '\n';
  const std::vector<Sound> sounds =
      sound && !encoding.is_picture() ? sound->sounds : std::vector<Sound>();
  GstElement* encoder = gst_element_factory_make("encodebin", nullptr);
  const std::string& name = request_.outputs[index].name;
  GstElement* sink = gst_element_factory_make("filesink", ("writing " + name).c_str());
  gst_bin_add_many(GST_BIN(pipeline_.get()), encoder, sink, nullptr);
  encoding.set_up(encoder, sounds);
  g_object_set(sink, "location", files_.emplace_back(name).path().c_str(), "async", FALSE, nullptr);
  GstElement* result = element(own("result", index));
  if (gst_caps_is_empty(CapsPtr(gst_pad_query_caps(first_pad(result->srcpads), nullptr)).get()))
    throw Error(Cause::Settings, kDisagreement);
  if (!gst_element_link_many(result, encoder, sink, nullptr))
    throw Error(Cause::Input, "GStreamer lacks an element that it takes to write ", name);
  gst_pad_add_probe(first_pad(result->srcpads), GST_PAD_PROBE_TYPE_BUFFER,
                    !encoding.is_picture() ? note_frame
                    : writes_video()       ? pass_one_frame
                                           : end_after_one_frame,
                    &has_result_.emplace_back(), nullptr);
  keep_last_frames(encoder, encoding);

  std::map<std::string, ObjectPtr<GstPad>> pads;
  for (size_t i = 0; i < sounds.size(); ++i) {
    GstPad* pad = nullptr;
    g_signal_emit_by_name(encoder, "request-profile-pad", concat(i).c_str(), &pad);
    if (pad == nullptr)
      throw Error(Cause::Input, name, " can't take sound that is ", sounds[i].type);
    pads[sounds[i].stream_id].reset(pad);
  }
  std::string types = "audio/x-raw";
  for (const Sound& each : sounds) {
    if (encoding.copies(each)) types += ';' + each.type;
  }
  if (sound && !pads.empty()) add_decoder(pipeline_.get(), *sound, types, std::move(pads));
}

void Job::watch_input() {
  gst_pad_add_probe(
      first_pad(element(own("branch", 0))->srcpads), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* pad, GstPadProbeInfo* info, gpointer data) {
        Job& job = *static_cast<Job*>(data);
        const gst::EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
        const GstSegment* segment = nullptr;
        gst_event_parse_segment(event.get(), &segment);
        job.start_ = segment->start;
        const GstClockTime time =
            gst_segment_to_running_time(segment, segment->format, GST_BUFFER_PTS(info->data));
        if (GST_CLOCK_TIME_IS_VALID(time))
          job.position_ =
              time +
              (GST_BUFFER_DURATION_IS_VALID(info->data) ? GST_BUFFER_DURATION(info->data) : 0);
        if (job.frames_++ == 0) job.say_what_will_be_lost();
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
}

void Job::say_what_will_be_lost() const {
  const CapsPtr caps(gst_pad_get_current_caps(first_pad(element(own("decoded", 0))->sinkpads)));
  GstVideoInfo info;
  if (request_.quality.keeps_hdr || !gst_video_info_from_caps(&info, caps.get())) return;
  const GstVideoTransferFunction transfer = info.colorimetry.transfer;
  if (transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67) {
    say("note") << "the input is HDR, and is tone-mapped to SDR; --hdr would keep it\n";
  } else if (GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8) {
    say("note") << "the input has " << GST_VIDEO_INFO_COMP_DEPTH(&info, 0)
                << " bits, and is dithered to 8; --hdr would keep 10\n";
  }
}

GstElement* Job::element(const std::string& name) const {
  const ObjectPtr<GstElement> found(gst_bin_get_by_name(GST_BIN(pipeline_.get()), name.c_str()));
  if (!found) throw Error(Cause::Settings, "the fragment has no element with name=", name);
  return found.get();
}

void Job::set(const std::string& setting) const {
  const size_t equals = setting.find('=');
  const size_t dot = setting.rfind('.', equals);
  if (equals == std::string::npos || dot == std::string::npos)
    throw Error(Cause::Settings, "write NAME.PROPERTY=VALUE, and not ", setting);
  GObject* owner = G_OBJECT(element(setting.substr(0, dot)));
  const std::string name = setting.substr(dot + 1, equals - dot - 1);
  const std::string text = setting.substr(equals + 1);
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(owner), name.c_str());
  if (spec == nullptr || (spec->flags & G_PARAM_WRITABLE) == 0)
    throw Error(Cause::Settings, setting.substr(0, dot), " has no property ", name, " to set");

  GValue value = G_VALUE_INIT;
  const std::unique_ptr<GValue, gst::Releaser<g_value_unset>> owned(
      g_value_init(&value, spec->value_type));
  if (G_VALUE_HOLDS_STRING(&value)) {
    g_value_set_string(&value, text.c_str());
  } else if (!gst_value_deserialize(&value, text.c_str()) || g_param_value_validate(spec, &value)) {
    throw Error(Cause::Settings, name, " can't be \"", text, '"');
  }
  g_object_set_property(owner, name.c_str(), &value);
}

void Job::run(const std::function<void()>& tick) {
  const ObjectPtr<GstBus> bus(gst_element_get_bus(pipeline_.get()));
  const bool has_failed =
      gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE;
  std::set<std::string> warnings;
  for (MessagePtr message; !message || message->type != GST_MESSAGE_EOS;) {
    message.reset(gst_bus_timed_pop_filtered(
        bus.get(), GST_SECOND / 10,
        gst::combine(GST_MESSAGE_EOS, GST_MESSAGE_ERROR, GST_MESSAGE_WARNING)));
    tick();
    if (!message && has_failed) throw Error(Cause::Input, "an element would not start");
    if (!message || message->type == GST_MESSAGE_EOS) continue;
    const std::string text = text_of(message.get());
    if (message->type == GST_MESSAGE_ERROR) throw Error(Cause::Input, text);
    if (warnings.insert(text).second) say("warning") << text << '\n';
  }
  backend_ = backend();
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);

  // Some files give the time of their end for their duration.
  constexpr GstClockTimeDiff kSlack = GST_SECOND / 2;
  if (writes_video() && position_ + kSlack < duration_ &&
      std::abs(GST_CLOCK_DIFF(start_ + position_, duration_)) > kSlack) {
    const auto seconds = [](GstClockTime time) {
      return std::round(static_cast<double>(time) / 1e8) / 10;
    };
    say("warning") << "the video ends after " << seconds(position_) << " of the file's "
                   << seconds(duration_) << " seconds\n";
  }
  if (!std::ranges::all_of(has_result_, [](const auto& has_come) { return has_come.load(); }))
    throw Error(Cause::Input, "not one frame came through");
  // x265 gives fewer frames decoding times at random, and a muxer then drops them in silence.
  if (request_.quality.keeps_hdr && frames_ < 3)
    throw Error(Cause::Input, "--hdr needs a clip of three frames or more");
  for (size_t i = 0; i < files_.size(); ++i) {
    if (const auto backup = files_[i].complete(request_.keeps_old))
      say("note") << "what was " << request_.outputs[i].name << " is now " << backup->string()
                  << '\n';
  }
}

bool Job::writes_video() const {
  return !std::ranges::all_of(encodings_, &Encoding::is_picture);
}

void Job::end_input() const {
  gst_element_send_event(pipeline_.get(), gst_event_new_eos());
}

std::optional<double> Job::progress() const {
  if (duration_ == 0) return std::nullopt;
  return lesser(static_cast<double>(position_) / static_cast<double>(duration_), 1.0);
}

std::string Job::backend() const {
  if (!backend_.empty()) return backend_;
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element(own("upright", 0))), "active-backend", &value);
  return gst::take_string(gst_value_serialize(&value));
}

int run_main(const std::function<int()>& body) noexcept {
  try {
    gst_init(nullptr, nullptr);
    std::ignore =
        std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on files is an error like any other
    // NVIDIA's decoders may load its EGL, which crashes if an idle thread ends during the exit.
    g_thread_pool_set_max_unused_threads(-1);
    g_thread_pool_set_max_idle_time(0);
    correct_ranks();
    if (!ObjectPtr<GstElementFactory>(gst_element_factory_find("cudareformat")))
      throw Error(Cause::Input,
                  "GStreamer hasn't found libgstcudafx.so; name its folder in GST_PLUGIN_PATH");
    return body();
  } catch (const std::exception& failure) {
    say("error") << failure.what() << '\n';
    const auto* error = dynamic_cast<const Error*>(&failure);
    return error != nullptr && error->cause() == Cause::Settings ? 2 : 1;
  }
}

}  // namespace cudafx::apply
