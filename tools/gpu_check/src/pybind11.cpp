#include <pybind11/pybind11.h>

#include <stdexcept>

#include "scale.h"

PYBIND11_MODULE(scale, m) {
  m.def("scale", [](uintptr_t out, uintptr_t x, int64_t count, uintptr_t stream) {
    const auto at = [](uintptr_t address) { return reinterpret_cast<void*>(address); };
    if (const char* error = launch_scale(at(out), at(x), count, at(stream))) {
      throw std::runtime_error(error);
    }
  });
}
