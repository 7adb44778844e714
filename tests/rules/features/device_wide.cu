// CUB's device-wide algorithms choose their kernels from __CUDA_ARCH_LIST__.

#include <cub/device/device_reduce.cuh>

// The sum of 0 to 999, or a negative error.
extern "C" int sum() {
  int values[1000], result = 0, *device;
  for (int i = 0; i < 1000; ++i) values[i] = i;
  size_t bytes = 1 << 20;
  if (const cudaError_t error = cudaMalloc(&device, 2 * bytes)) return -error;
  cudaMemcpy(device + 1, values, sizeof values, cudaMemcpyHostToDevice);
  cub::DeviceReduce::Sum(device + bytes / sizeof(int), bytes, device + 1, device, 1000);
  cudaMemcpy(&result, device, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return result;
}
