#pragma once

#include <cstdint>

#include "dtype.h"

namespace kernels {

// Normalises each row of x, or of x + residual where `residual` is not null, and then stores
// that sum in `residual`. `out` may be `x`.
const char* rmsnorm(DType dtype, void* out, const void* x, void* residual, const void* weight,
                    int64_t rows, int64_t width, float eps, void* stream);

}  // namespace kernels
