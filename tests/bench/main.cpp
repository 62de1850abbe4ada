// cudafx-bench [--no-peers] [--clip=FILE] [PATTERN...]
//
// Times the rows whose "section/name" matches a glob pattern. docs/performance.md has the method.

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "bench/table.h"
#include "core/backends.h"

namespace cudafx::test {
namespace {

size_t pixel_bytes(const Picture& picture) {
  size_t bytes = 0;
  for (int p = 0; std::cmp_less(p, picture.info().finfo->n_planes); ++p) {
    bytes += static_cast<size_t>(picture.plane_extent(p).width) * picture.plane_extent(p).height;
  }
  return bytes;
}

void run_row(const Row& row, bool with_peers) {
  const bool gpu_input = row.trial.input == Where::Gpu;
  const size_t free_before = gpu_input ? free_gpu_bytes(shared_gpu_context()) : 0;
  ring_picture(row.trial, 0);  // which is not to be counted
  const size_t heap_before = heap_bytes_in_use();
  const Timing timing = time_trial(row.trial);
  const Picture output = timing.output.value_or(Picture("GRAY8", {1, 1}));
  row.check_output(timing.inputs, output);
  std::cout << std::setw(9) << timing.microseconds << " us";
  if constexpr (kHaveCuda) {
    if (row.has_floor) {
      const double floor =
          time_floor(timing.inputs.size() * pixel_bytes(timing.inputs[0]) + pixel_bytes(output));
      std::cout << " = " << std::setprecision(2) << timing.microseconds / floor << " x floor "
                << std::setprecision(1) << floor;
    }
  }
  if (row.name.starts_with("gpu/") || row.name.starts_with("reformat/") ||
      row.name.starts_with("light/pq P010_10LE to sdr") || row.name.starts_with("mixer/")) {
    Trial alone = row.trial;
    alone.is_alone = true;
    alone.frames_per_run = ceil_div(alone.frames_per_run, 4);
    std::cout << " | alone " << time_trial(alone).microseconds;
  }
  if (row.name.starts_with("sizes/") || row.name.starts_with("redact/"))
    std::cout << " | " << (free_before - timing.gpu_bytes_free) / (1 << 20) << " MiB with the ring";
  if (row.name.starts_with("cpu-sizes/") || row.name.starts_with("cpu-redact/"))
    std::cout << " | " << (timing.heap_bytes - heap_before) / (1 << 20) << " MiB with the ring";
  for (const Peer& peer : with_peers ? row.peers : std::vector<Peer>{}) {
    if (const PeerTime time = peer.time()) std::cout << " | " << peer.name << ' ' << *time;
  }
}

int run(std::vector<std::string> patterns) {
  const bool with_peers = std::erase(patterns, "--no-peers") == 0;
  std::string clip;
  for (const std::string& argument : patterns) {
    if (argument.starts_with("--clip=")) clip = argument.substr(argument.find('=') + 1);
  }
  std::erase(patterns, "--clip=" + clip);
  const auto is_wanted = [&](const std::string& name) {
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
             return g_pattern_match_simple(pattern.c_str(), name.c_str());
           });
  };

  const bool gpu = shared_gpu_context() != nullptr;
  std::cout << gst::take_string(gst_version_string()) << ", " << (gpu ? gpu_name() : "no GPU")
            << '\n'
            << std::fixed << std::setprecision(1);
  std::vector<Row> rows;
  if constexpr (kHaveCuda) {
    if (gpu) add_gpu_rows(rows);
    if (gpu) add_gpu_reformat_rows(rows);
    if (gpu) add_gpu_mixer_rows(rows);
    if (gpu) add_gpu_redact_rows(rows);
    if (gpu) add_reframe_rows(rows, true);
  }
  add_cpu_rows(rows);
  add_cpu_reformat_rows(rows);
  add_cpu_mixer_rows(rows);
  add_cpu_redact_rows(rows);
  add_reframe_rows(rows, false);

  int failures = 0;
  for (const Row& row : rows) {
    if (!is_wanted(row.name)) continue;
    std::cout << std::left << std::setw(52) << row.name << std::right << std::flush;
    try {
      run_row(row, with_peers);
    } catch (const std::runtime_error& failure) {
      std::cout << " FAILED: " << failure.what();
      ++failures;
    }
    std::cout << std::endl;
  }
  if (gpu && is_wanted("streams/")) time_streams(clip);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace cudafx::test

int main(int argc, char** argv) try {
  gst_init(nullptr, nullptr);
  // NVIDIA's decoders may load its EGL, which crashes if an idle thread ends during the exit.
  g_thread_pool_set_max_unused_threads(-1);
  g_thread_pool_set_max_idle_time(0);
  return cudafx::test::run({argv + 1, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
