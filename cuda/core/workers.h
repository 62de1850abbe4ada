#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace cudafx {

// The thread pool that all CPU devices in the process share. Its threads end with the last device.
class Workers {
 public:
  static std::shared_ptr<Workers> shared();

  // Calls `part(0)` to `part(count - 1)`, on this thread and on any idle workers.
  // Returns when all are done, and throws what any of them threw.
  void run(int count, const std::function<void(int)>& part);

 private:
  struct Loop {
    const std::function<void(int)>* part = nullptr;
    int count = 0;
    int started = 0;
    int finished = 0;
    std::exception_ptr failure;
    std::condition_variable done;
  };

  void serve(const std::stop_token& stop);
  void run_next_part(Loop& loop, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any work_waits_;
  std::vector<Loop*> open_loops_;
  std::vector<std::jthread> threads_;  // last, so that they are joined first
};

}  // namespace cudafx
