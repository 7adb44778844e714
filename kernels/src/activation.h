#pragma once

#include <cstdint>

#include "dtype.h"

namespace kernels {

// Each row of x is a gate of `width` elements, then `width` values; out = silu(gate) * values.
const char* silu_and_mul(DType dtype, void* out, const void* x, int64_t rows, int64_t width,
                         void* stream);

}  // namespace kernels
