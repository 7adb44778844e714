// CUDA features whose host and device halves must agree on names. `run` uses each one.

#include <cub/block/block_reduce.cuh>

__constant__ int constants[2];
__device__ int counter;
__managed__ int managed;
static __device__ int local = 5;

namespace {
__device__ int hidden = 6;
__global__ void anonymous(int* out) { *out = constants[1] + counter + local + hidden; }
}  // namespace

static __global__ void touch_managed() { managed += 1; }

template <class T, int N>
__global__ void __launch_bounds__(32) templated(T* out) {
  *out = N;
}

template <class Function>
__global__ void apply(Function function, int* out) {
  *out = function();
}

__global__ void reduce(int* out) {
  using Reduce = cub::BlockReduce<int, 64>;
  __shared__ Reduce::TempStorage storage;
  const int sum = Reduce(storage).Sum(threadIdx.x);
  if (threadIdx.x == 0) *out = sum;
}

__global__ void by_arch(int* out) {
#if __CUDA_ARCH__ >= 900
  *out = __CUDA_ARCH__ + __clusterSizeInBlocks() - 1;
#elif defined(__CUDA_ARCH__)
  *out = __CUDA_ARCH__;
#endif
}

// Fills seven results: 18, 3, 4, 42, 2016, the image's __CUDA_ARCH__, and 9.
extern "C" int run(int* results) {
  int* out;
  const int values[] = {1, 3}, four = 4, captured = 21;
  if (const cudaError_t error = cudaMalloc(&out, 6 * sizeof(int))) return error;
  cudaMemcpyToSymbol(constants, values, sizeof values);
  cudaMemcpyToSymbol(counter, &four, sizeof four);
  managed = 8;
  anonymous<<<1, 1>>>(out);
  templated<int, 3><<<1, 1>>>(out + 1);
  templated<int, 4><<<1, 1>>>(out + 2);
  apply<<<1, 1>>>([=] __device__() { return 2 * captured; }, out + 3);
  reduce<<<1, 64>>>(out + 4);
  by_arch<<<1, 1>>>(out + 5);
  touch_managed<<<1, 1>>>();
  cudaMemcpy(results, out, 6 * sizeof(int), cudaMemcpyDeviceToHost);
  results[6] = managed;
  cudaFree(out);
  return cudaGetLastError();
}
