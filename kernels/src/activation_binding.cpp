// Tensors arrive as addresses, so the module depends on no tensor library.

#include <pybind11/pybind11.h>

#include <stdexcept>
#include <string>

#include "activation.h"

namespace {

void silu_and_mul(int dtype, uintptr_t out, uintptr_t x, int64_t rows, int64_t width,
                  uintptr_t stream) {
  const char* error = kernels::silu_and_mul(
      static_cast<kernels::DType>(dtype), reinterpret_cast<void*>(out),
      reinterpret_cast<const void*>(x), rows, width, reinterpret_cast<void*>(stream));
  if (error) throw std::runtime_error(std::string("the kernel did not launch: ") + error);
}

}  // namespace

PYBIND11_MODULE(activation, m) {
  // A launch blocks while the stream's queue is full.
  m.def("silu_and_mul", &silu_and_mul, pybind11::call_guard<pybind11::gil_scoped_release>());
}
