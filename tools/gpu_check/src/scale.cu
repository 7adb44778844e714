#include <cubinet/params.h>

#include "scale.h"

// Neither is static: their names are the same in every module of the process.
__device__ float factor = cubinet::params::factor;

__global__ void scale_kernel(float* out, const float* x, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) out[i] = factor == cubinet::params::factor ? x[i] * factor : -1;
}

const char* launch_scale(void* out, const void* x, int64_t count, void* stream) {
  scale_kernel<<<(count + 255) / 256, 256, 0, static_cast<cudaStream_t>(stream)>>>(
      static_cast<float*>(out), static_cast<const float*>(x), count);
  const cudaError_t error = cudaGetLastError();
  return error ? cudaGetErrorString(error) : nullptr;
}
