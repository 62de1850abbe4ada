#pragma once

#include <functional>
#include <memory>

#include "core/device.h"

namespace cudafx {

class Workers;

class Cpu final : public Device {
 public:
  // With `threads` at 0, there is one thread for each core.
  explicit Cpu(int threads, const CancelFlag& cancelled = kNeverCancelled);

  bool is_gpu() const override { return false; }
  Memory allocate(size_t bytes) override;
  void write(void* to, const void* from, size_t bytes) override;
  void read(void* to, const void* from, size_t bytes) override { peek(to, from, bytes); }
  void peek(void* to, const void* from, size_t bytes) const override;

  // Calls `work(begin, end)` in parallel, on ranges that partition the rows of `extent`. The width
  // only estimates whether the work is worth waking other threads for. A range can take long, so
  // `work` must call throw_if_cancelled() itself.
  void split_rows(Size extent, const std::function<void(int, int)>& work);
  int threads_for(Size extent) const;

  // Calls `work(y)` for every row of `extent`.
  template <class Work>
  void for_each_row(Size extent, const Work& work) {
    split_rows(extent, [&](int begin, int end) {
      const Work local = work;  // a copy, which stores through byte pointers can't alias
      for (int y = begin; y < end; ++y) {
        throw_if_cancelled();
        local(y);
      }
    });
  }

  // Calls `work(x, y)` at every point of `extent`.
  template <class Work>
  void for_each(Size extent, const Work& work) {
    for_each_row(extent, [work, width = extent.width](int y) {
      for (int x = 0; x < width; ++x) work(x, y);
    });
  }

 private:
  int threads_;
  std::shared_ptr<Workers> workers_;
};

}  // namespace cudafx
