#include <torch/library.h>

#include "aten_scale.h"

TORCH_LIBRARY(scale, m) { m.def("scale(Tensor(a!) out, Tensor x) -> ()"); }
TORCH_LIBRARY_IMPL(scale, CompositeExplicitAutograd, m) { m.impl("scale", scale); }
