#include <deque>

#include "core/cpu.h"
#include "runtime/backend.h"

namespace cudafx::gst {
namespace {

// Mapping CUDA memory for the host downloads it, so this takes any buffer.
class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, const CancelFlag& cancelled) : cpu_(threads, cancelled) {}

  bool is_gpu() const override { return false; }

  void run(std::span<const View> inputs, const View& output, const FrameWork& work) override {
    cpu_.trace().clear();
    std::deque<Mapping> mappings;
    std::vector<Picture> frames;
    for (const View& view : inputs)
      frames.push_back(mappings.emplace_back(Layout(view), GST_MAP_READ).frame());
    const Mapping result(Layout(output), inputs.empty() ? GST_MAP_READWRITE : GST_MAP_WRITE);
    if (inputs.empty()) frames.push_back(result.frame());
    work.run(cpu_, frames, result.frame());
    result.commit();
  }

  void look(const View& input, const PictureWork& work) override {
    work(cpu_, Mapping(Layout(input), GST_MAP_READ).frame());
  }

  std::span<const std::string_view> trace() override { return cpu_.trace(); }

  void use_device(const std::function<void(Device&)>& work) override { work(cpu_); }
  void look_at_device(const std::function<void(const Device&)>& work) const override { work(cpu_); }

  PoolPtr new_pool(const Video& /*video*/) override { return PoolPtr(gst_video_buffer_pool_new()); }

 private:
  Cpu cpu_;
};

}  // namespace

std::unique_ptr<Backend> open_cpu_backend(int threads, const CancelFlag& cancelled) {
  return std::make_unique<CpuBackend>(threads, cancelled);
}

}  // namespace cudafx::gst
