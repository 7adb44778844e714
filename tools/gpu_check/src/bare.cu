#include <cstdint>

extern "C" __global__ void add_arch(int64_t* out, int64_t value) {
#ifdef __CUDA_ARCH__
  *out = value + __CUDA_ARCH__;
#endif
}
