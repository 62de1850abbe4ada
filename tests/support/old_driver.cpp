// Stands for the libcuda.so.1 of a driver that supports only CUDA 11.4.

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's
extern "C" int cuInit(unsigned /*flags*/) {
  return 0;
}

extern "C" int cuDriverGetVersion(int* version) {
  *version = 11040;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
