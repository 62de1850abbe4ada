#include <unistd.h>

#include <csignal>
#include <iomanip>
#include <iostream>

#include "job.h"

namespace cudafx::apply {
namespace {

constexpr const char* kSummary =
    R"(Decodes IN, turns it upright, runs it through FRAGMENT, and encodes it with its sound as
OUT's extension says: mp4, mkv, mov, png or jpg. FRAGMENT is written as for gst-launch-1.0.
OUT is replaced only once it is complete.

  cudafx-apply wide.mp4 tall.mp4 'cudareframe look-ahead=30')";
constexpr const char* kExitStatuses =
    "The exit status is 0 on success, 1 on failure, 2 for a wrong command line, and\n"
    "128 plus its number after a signal.";

std::atomic<int> last_signal = 0;

struct Interrupted : std::exception {};

struct CommandLine {
  Request request;
  std::vector<std::string> settings;
  bool describes = false;
  bool is_verbose = false;
};

std::vector<std::string> take_strings(gchar** list) {
  const std::unique_ptr<gchar*, gst::Releaser<g_strfreev>> owned(list);
  return {list, list + (list != nullptr ? g_strv_length(list) : 0)};
}

CommandLine parse(int argc, char** argv) {
  Quality quality;
  gboolean hdr = FALSE, source = FALSE, backup = FALSE, describe = FALSE, verbose = FALSE;
  gchar *each = nullptr, *sound = nullptr, *format = nullptr;
  gchar **inputs = nullptr, **settings = nullptr, **rest = nullptr;
  // As file names, so that GLib leaves their bytes alone.
  constexpr GOptionArg kText = G_OPTION_ARG_FILENAME;
  constexpr GOptionArg kTexts = G_OPTION_ARG_FILENAME_ARRAY;
  constexpr GOptionArg kFlag = G_OPTION_ARG_NONE;
  const std::vector<GOptionEntry> options{
      {"quality", 'q', 0, G_OPTION_ARG_INT, &quality.level, "From 1 to 100; by default 75", "N"},
      {"hdr", 0, 0, kFlag, &hdr, "Write H.265 at 10 bits, and keep HDR", nullptr},
      {"input", 'i', 0, kTexts, &inputs, "A further input, for the mixer in FRAGMENT", "FILE"},
      {"each", 0, 0, kText, &each, "Run every input through this first", "FRAGMENT"},
      {"set", 0, 0, kTexts, &settings, "Set a property to any text, unparsed",
       "NAME.PROPERTY=VALUE"},
      {"sound", 0, 0, kText, &sound, "Take the sound from this file", "FILE"},
      {"source", 0, 0, kFlag, &source, "IN is a fragment too, and Ctrl-C ends its recording",
       nullptr},
      {"format", 0, 0, kText, &format, "For an OUT with none of those extensions", "EXTENSION"},
      {"backup", 0, 0, kFlag, &backup, "Keep an OUT that exists, as OUT.~1~", nullptr},
      {"describe", 0, 0, kFlag, &describe, "Only print IN's upright width and height, and its kind",
       nullptr},
      {"verbose", 'v', 0, kFlag, &verbose, "Sum up at the end, even without a terminal", nullptr},
      {G_OPTION_REMAINING, 0, 0, kTexts, &rest, nullptr, "IN OUT [FRAGMENT [OUT FRAGMENT]...]"},
      {}};
  const std::unique_ptr<GOptionContext, gst::Releaser<g_option_context_free>> context(
      g_option_context_new(nullptr));
  g_option_context_set_summary(context.get(), kSummary);
  g_option_context_set_description(context.get(), kExitStatuses);
  g_option_context_add_main_entries(context.get(), options.data(), nullptr);
  if (GError* error = nullptr; !g_option_context_parse(context.get(), &argc, &argv, &error))
    throw Error(Cause::Settings, take_message(error), "; see --help");

  std::vector<std::string> words = take_strings(rest);
  if (words.size() == 2) words.emplace_back();
  if (describe ? words.size() != 1 : words.size() < 3 || words.size() % 2 == 0)
    throw Error(Cause::Settings,
                "write cudafx-apply IN OUT 'FRAGMENT', with the quotes; see --help");
  if (quality.level < 1 || quality.level > 100)
    throw Error(Cause::Settings, "the quality goes from 1 to 100, and not to ", quality.level);
  quality.keeps_hdr = hdr != FALSE;

  std::vector<Request::Output> outputs;
  for (size_t i = 1; i < words.size(); i += 2) outputs.push_back({words[i], words[i + 1]});
  return {{words[0], outputs, source != FALSE, take_strings(inputs), gst::take_string(each),
           gst::take_string(sound), gst::take_string(format), quality, backup != FALSE},
          take_strings(settings),
          describe != FALSE,
          verbose != FALSE};
}

void play(Job& job, bool is_recording, bool shows_progress) {
  job.run([&] {
    // A first Ctrl-C is how a recording is meant to end.
    if (int interrupt = SIGINT; is_recording && last_signal.compare_exchange_strong(interrupt, 0)) {
      is_recording = false;
      job.end_input();
    }
    if (last_signal != 0) throw Interrupted();
    if (!shows_progress) return;
    std::cerr << "\r\033[K" << job.backend() << ": " << job.frames() << " frames";
    if (const std::optional<double> done = job.progress())
      std::cerr << ", " << static_cast<int>(100 * *done) << '%';
  });
}

int run(const CommandLine& command) {
  const Request& request = command.request;
  if (command.describes) {
    const Media media = Media::of_video(request.input);
    std::cout << media.size.width << ' ' << media.size.height
              << (media.is_picture ? " picture\n" : " video\n");
    return 0;
  }

  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    std::ignore = std::signal(number, [](int caught) { last_signal = caught; });
  Job job(request);
  for (const std::string& setting : command.settings) job.set(setting);
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  const gint64 start = g_get_monotonic_time();
  try {
    play(job, request.input_is_source, is_terminal);
  } catch (const Interrupted&) {
    std::cerr << "\nInterrupted; nothing was written.\n";
    return 128 + last_signal;
  }
  if (!is_terminal && !command.is_verbose) return 0;
  const double seconds = static_cast<double>(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
  std::cerr << (is_terminal ? "\r\033[K" : "") << "Back end: " << job.backend() << '\n'
            << job.frames() << (job.frames() == 1 ? " frame at " : " frames at ") << std::fixed
            << std::setprecision(1) << static_cast<double>(job.frames()) / seconds
            << " frames a second, with decoding and encoding\n";
  for (const auto& [name, fragment] : request.outputs) std::cerr << "Wrote " << name << '\n';
  return 0;
}

}  // namespace
}  // namespace cudafx::apply

int main(int argc, char** argv) {
  using namespace cudafx::apply;
  return run_main([&] { return run(parse(argc, argv)); });
}
