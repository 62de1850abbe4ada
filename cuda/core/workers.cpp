#include "core/workers.h"

#include <utility>

namespace cudafx {

std::shared_ptr<Workers> Workers::shared() {
  static std::mutex mutex;
  static std::weak_ptr<Workers> instance;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Workers> workers = instance.lock();
  if (!workers) instance = workers = std::make_shared<Workers>();
  return workers;
}

void Workers::run(int count, const std::function<void(int)>& part) {
  Loop loop;
  loop.part = &part;
  loop.count = count;

  std::unique_lock lock(mutex_);
  while (std::cmp_less(threads_.size(), count - 1)) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
  open_loops_.push_back(&loop);
  work_waits_.notify_all();
  while (loop.started < count) run_next_part(loop, lock);
  loop.done.wait(lock, [&] { return loop.finished == count; });
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void Workers::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (work_waits_.wait(lock, stop, [this] { return !open_loops_.empty(); })) {
    run_next_part(*open_loops_.front(), lock);
  }
}

void Workers::run_next_part(Loop& loop, std::unique_lock<std::mutex>& lock) {
  const int index = loop.started++;
  if (loop.started == loop.count) std::erase(open_loops_, &loop);

  lock.unlock();
  std::exception_ptr failure;
  try {
    (*loop.part)(index);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();

  if (failure) loop.failure = failure;
  if (++loop.finished == loop.count) loop.done.notify_one();
}

}  // namespace cudafx
