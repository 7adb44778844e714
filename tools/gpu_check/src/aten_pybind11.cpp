#include <torch/csrc/utils/pybind.h>

#include "aten_scale.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scale", scale); }
