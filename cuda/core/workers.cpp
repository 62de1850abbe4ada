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
  Job job;
  job.part = &part;
  job.count = count;

  std::unique_lock lock(mutex_);
  while (std::cmp_less(threads_.size(), count - 1)) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
  open_jobs_.push_back(&job);
  work_waits_.notify_all();
  while (job.started < count) run_next_part(job, lock);
  job.done.wait(lock, [&] { return job.finished == count; });
  if (job.failure) std::rethrow_exception(job.failure);
}

void Workers::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (work_waits_.wait(lock, stop, [this] { return !open_jobs_.empty(); })) {
    run_next_part(*open_jobs_.front(), lock);
  }
}

void Workers::run_next_part(Job& job, std::unique_lock<std::mutex>& lock) {
  const int index = job.started++;
  if (job.started == job.count) std::erase(open_jobs_, &job);

  lock.unlock();
  std::exception_ptr failure;
  try {
    (*job.part)(index);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();

  if (failure) job.failure = failure;
  if (++job.finished == job.count) job.done.notify_one();
}

}  // namespace cudafx
