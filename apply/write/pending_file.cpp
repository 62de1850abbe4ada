#include "write/pending_file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>
#include <utility>

#include "core/error.h"

namespace cudafx::apply {

namespace fs = std::filesystem;

fs::path target_of(const std::string& name) {
  // weakly_canonical() throws at a loop of links, and stops at a link that dangles.
  fs::path path = fs::weakly_canonical(fs::absolute(name));
  while (fs::is_symlink(path))
    path = fs::weakly_canonical(path.parent_path() / fs::read_symlink(path));
  return path;
}

PendingFile::PendingFile(const std::string& name) : name_(name), target_(target_of(name)) {
  struct stat old{};
  const bool replaces = stat(target_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) fail("it is not a plain file");
  if (replaces && access(target_.c_str(), W_OK) != 0) fail(g_strerror(errno));
  std::string path = target_.parent_path() / ".cudafx-XXXXXX";
  descriptor_ = g_mkstemp_full(path.data(), O_WRONLY | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor_ < 0) fail(g_strerror(errno));
  path_ = path;
  if (!replaces) return;
  // Whoever could read the old file can read the new one, as far as this user may arrange that.
  std::ignore = fchown(descriptor_, geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
  fchmod(descriptor_, old.st_mode & ACCESSPERMS);
}

PendingFile::~PendingFile() {
  close(descriptor_);
  if (!path_.empty()) unlink(path_.c_str());
}

void PendingFile::fail(const char* why) const {
  throw Error(Cause::Input, "can't write ", name_, ": ", why);
}

void PendingFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) fail(g_strerror(errno));
    bytes.remove_prefix(written);
  }
}

int PendingFile::reserve(int64_t offset, int64_t length) const {
  // The kernel applies the limit on file sizes only when the size changes.
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_greater(offset + length, limit.rlim_cur))
    return EFBIG;
  while (fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, offset, length) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

void PendingFile::release_reserved_space() const {
  std::ignore = ftruncate(descriptor_, lseek(descriptor_, 0, SEEK_END));
}

std::optional<fs::path> PendingFile::complete(bool makes_backup) {
  if (fsync(descriptor_) != 0) fail(g_strerror(errno));
  std::optional<fs::path> backup;
  for (int number = 1; makes_backup && !backup && fs::exists(target_); ++number) {
    const fs::path free = concat(target_.string(), ".~", number, '~');
    if (!fs::exists(fs::symlink_status(free))) fs::rename(target_, backup.emplace(free));
  }
  fs::rename(path_, target_);
  path_.clear();
  return backup;
}

}  // namespace cudafx::apply
