// A file that takes its name only once it is complete.
#pragma once

#include <filesystem>
#include <optional>

namespace cudafx::apply {

class PendingFile {
 public:
  // Starts it beside `name`. Throws if nothing can be written there.
  explicit PendingFile(const std::filesystem::path& name);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // Where it is meanwhile.
  const std::filesystem::path& path() const { return path_; }

  // With `keeps_old`, a file of that name becomes NAME.~1~ or the next number, which is returned.
  std::optional<std::filesystem::path> complete(bool keeps_old);

 private:
  std::filesystem::path name_;
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace cudafx::apply
