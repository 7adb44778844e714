#pragma once

#include <cstdint>

#include "dtype.h"

namespace kernels {

// out = softmax(x * scale) along each row.
const char* softmax(DType dtype, void* out, const void* x, int64_t rows, int64_t width, float scale,
                    void* stream);

}  // namespace kernels
