// Running other programs, this one among them.
#pragma once

#include <string>

namespace cudafx::test {

// An empty folder to run commands in, which goes with all that they leave there.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::string& path() const { return path_; }

  // Returns what bash printed for the command. It must succeed, or else fail, as told.
  std::string run(const std::string& command, bool succeeds = true) const;

 private:
  std::string path_;
};

std::string shell_quoted(const std::string& text);

// Its path, quoted for the shell.
std::string this_program();
// The command that runs the current test again in a process of its own, where is_rerun() is true.
std::string rerun_command(const std::string& backend);
bool is_rerun();

}  // namespace cudafx::test
