#include "pending_file.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "core/error.h"

namespace cudafx::apply {

namespace fs = std::filesystem;

// Through a link, it is the file at its end that is replaced.
PendingFile::PendingFile(const fs::path& name) : name_(fs::weakly_canonical(fs::absolute(name))) {
  const auto refusal = [&](const char* why) {
    return Error(Cause::Input, "can't write ", name.string(), ": ", why);
  };
  const fs::file_status old = fs::status(name_);
  if (fs::exists(old) && !fs::is_regular_file(old)) throw refusal("it is not a plain file");
  if (fs::exists(old) && access(name_.c_str(), W_OK) != 0) throw refusal(g_strerror(errno));
  std::string path = name_.parent_path() / ".cudafx-XXXXXX";
  // What was private stays so.
  const int mode = fs::exists(old) ? static_cast<int>(old.permissions() & fs::perms::all) : 0666;
  descriptor_ = g_mkstemp_full(path.data(), O_WRONLY | O_CLOEXEC, mode);
  if (descriptor_ < 0) throw refusal(g_strerror(errno));
  path_ = path;
}

PendingFile::~PendingFile() {
  close(descriptor_);
  if (!path_.empty()) unlink(path_.c_str());
}

std::optional<fs::path> PendingFile::complete(bool keeps_old) {
  if (fsync(descriptor_) != 0)
    throw Error(Cause::Input, "can't write ", name_.string(), ": ", g_strerror(errno));
  std::optional<fs::path> backup;
  for (int number = 1; keeps_old && !backup && fs::exists(name_); ++number) {
    const fs::path free = concat(name_.string(), ".~", number, '~');
    if (!fs::exists(fs::symlink_status(free))) fs::rename(name_, backup.emplace(free));
  }
  fs::rename(path_, name_);
  path_.clear();
  return backup;
}

}  // namespace cudafx::apply
