#include "ffmpeg/log.h"

#include <mutex>
#include <set>
#include <utility>

#include "ffmpeg/av.h"

GST_DEBUG_CATEGORY(cudafx_apply_debug);

namespace cudafx::apply {
namespace {

// The set of live captures. It needs a lock since decoders log from their own threads, and it is
// needed since other users of FFmpeg in the process put other things in `opaque`.
std::mutex listeners_mutex;
std::set<void*> listeners;

void* opaque_of(void* context) {
  const AVClass* type = context != nullptr ? *static_cast<const AVClass**>(context) : nullptr;
  if (type == avcodec_get_class()) return static_cast<AVCodecContext*>(context)->opaque;
  if (type == avformat_get_class()) return static_cast<AVFormatContext*>(context)->opaque;
  return nullptr;
}

}  // namespace

void capture_ffmpeg_log() {
  GST_DEBUG_CATEGORY_INIT(cudafx_apply_debug, "cudafx-apply", 0, "Reading and writing files");
  av_log_set_callback([](void* context, int level, const char* format, va_list arguments) {
    if (level > AV_LOG_WARNING) return;
    std::array<char, 256> line{};
    g_vsnprintf(line.data(), line.size(), format, arguments);
    // A line may quote the file, whose bytes must not reach a terminal as control codes.
    for (char& letter : line) letter = letter == '\0' || g_ascii_isprint(letter) ? letter : ' ';
    GST_CAT_WARNING(cudafx_apply_debug, "%s", g_strstrip(line.data()));

    const std::scoped_lock lock(listeners_mutex);
    if (!listeners.contains(opaque_of(context))) return;
    auto& log = *static_cast<LogCapture*>(opaque_of(context));
    if (level <= log.level_ && log.first_.empty()) log.first_ = g_strstrip(line.data());
  });
}

LogCapture::LogCapture(int level) : level_(level) {
  const std::scoped_lock lock(listeners_mutex);
  listeners.insert(this);
}

LogCapture::~LogCapture() {
  const std::scoped_lock lock(listeners_mutex);
  listeners.erase(this);
}

std::string LogCapture::take() {
  const std::scoped_lock lock(listeners_mutex);
  return std::exchange(first_, {});
}

std::string LogCapture::take_or_describe(int result) {
  const std::string first = take();
  return first.empty() ? error_text(result) : first;
}

}  // namespace cudafx::apply
