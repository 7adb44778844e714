#pragma once

namespace kernels {

// cubinet_kernels/_inputs.py passes these numbers.
enum class DType : int { f16 = 0, bf16 = 1, f32 = 2 };

}  // namespace kernels
