// A C++ runtime that can't unwind anything: whoever throws through it dies.

#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" {
[[noreturn]] void _Unwind_Resume() {
  _exit(3);
}
[[noreturn]] void _Unwind_RaiseException() {
  _exit(4);
}
[[noreturn]] void __gxx_personality_v0() {
  _exit(5);
}
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
