// A temporary file that is renamed to its target only once it is complete.
#pragma once

#include <filesystem>
#include <optional>

namespace cudafx::apply {

class PendingFile {
 public:
  // Creates it in the folder of `name`. Throws if nothing can be written there.
  explicit PendingFile(const std::string& name);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // The name as the user gave it.
  const std::string& name() const { return name_; }
  // The temporary path.
  const std::filesystem::path& path() const { return path_; }

  void write(std::string_view bytes) const;

  // Allocates disk space for a range of the file, without changing its size. Returns 0 or an errno.
  int reserve(int64_t offset, int64_t length) const;
  // Frees what was reserved beyond the end of the file.
  void release_reserved_space() const;

  // With `makes_backup`, a file of that name becomes NAME.~1~ or the next number, which is
  // returned.
  std::optional<std::filesystem::path> complete(bool makes_backup);

 private:
  [[noreturn]] void fail(const char* why) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path path_;
  int descriptor_ = -1;
};

// The file that a name leads to through any symbolic links, whether or not it exists yet.
std::filesystem::path target_of(const std::string& name);

}  // namespace cudafx::apply
