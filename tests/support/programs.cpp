#include "support/programs.h"

#include <filesystem>

#include "runtime/handles.h"
#include "support/suite.h"

namespace cudafx::test {

Folder::Folder() : path_(gst::take_string(g_dir_make_tmp("cudafx-XXXXXX", nullptr))) {}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::run(const std::string& command, bool succeeds) const {
  // Check's settings are for this run of the tests, and not for one that a test starts.
  const std::string script = "exec 2>&1; unset ${!CK_*} ${!GST_CHECK*}; " + command;
  std::array<const char*, 4> arguments{"bash", "-c", script.c_str(), nullptr};
  gchar* output = nullptr;
  gint status = -1;
  g_spawn_sync(path_.c_str(), const_cast<gchar**>(arguments.data()), nullptr, G_SPAWN_SEARCH_PATH,
               nullptr, nullptr, &output, nullptr, &status, nullptr);
  std::string printed = gst::take_string(output);
  check((status == 0) == succeeds, command, " printed: ", printed);
  return printed;
}

std::string shell_quoted(const std::string& text) {
  return gst::take_string(g_shell_quote(text.c_str()));
}

std::string this_program() {
  return shell_quoted(std::filesystem::read_symlink("/proc/self/exe"));
}

std::string rerun_command(const std::string& backend) {
  return concat("CUDAFX_RERUN=1 ", this_program(), " --no-skip --", backend, ' ', test_name());
}

bool is_rerun() {
  return g_getenv("CUDAFX_RERUN") != nullptr;
}

}  // namespace cudafx::test
