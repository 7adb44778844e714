// Launches for which the host object must describe the image's kernel rightly: its parameters,
// attributes and address. Each function writes one result, and returns CUDA's error.

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

#define TRY(call) \
  if (const cudaError_t error = (call)) return error

namespace {

// Runs a launch that adds to a zeroed integer, and reads that back.
template <class Launch>
int collect(int* result, Launch launch) {
  int* out;
  TRY(cudaMalloc(&out, sizeof *out));
  TRY(cudaMemset(out, 0, sizeof *out));
  TRY(launch(out));
  TRY(cudaGetLastError());
  TRY(cudaMemcpy(result, out, sizeof *out, cudaMemcpyDeviceToHost));
  return cudaFree(out);
}

// Each block reads the shared memory of the next.
__global__ void __cluster_dims__(4, 1, 1) in_cluster(int* out) {
  __shared__ int value;
  const cg::cluster_group cluster = cg::this_cluster();
  value = 1 << cluster.block_rank();
  cluster.sync();
  atomicAdd(out, *cluster.map_shared_rank(&value, (cluster.block_rank() + 1) % 4));
  cluster.sync();
}

__global__ void across_grid(int* out) {
  atomicAdd(out, 1);
  cg::this_grid().sync();
  if (blockIdx.x == 0) *out *= 10;
}

// Larger than the 4 KiB that parameters were long limited to.
struct alignas(16) Table {
  int values[2000];
};

__global__ void from_table(char first, const __grid_constant__ Table table, short last, int* out) {
  *out = first + table.values[last];
}

constexpr int kSharedInts = 25 * 1024;

template <int kInts>
__global__ void in_shared_memory(int* out) {
  extern __shared__ int shared[];
  shared[kInts - 1 - threadIdx.x] = threadIdx.x;
  __syncthreads();
  atomicAdd(out, shared[kInts - 32 + threadIdx.x]);
}

using Unary = int (*)(int);
__device__ int square(int x) { return x * x; }
__device__ Unary chosen = square;
__global__ void through_pointer(Unary function, int* out) { *out = function(12); }

template <int kValue>
__device__ int of_template = kValue;

__global__ void __launch_bounds__(96) bounded() {}

}  // namespace

extern "C" int cluster(int* result) {
  return collect(result, [](int* out) {
    in_cluster<<<4, 1>>>(out);
    return cudaSuccess;
  });
}

extern "C" int cooperative(int* result) {
  return collect(result, [](int* out) {
    void* arguments[] = {&out};
    return cudaLaunchCooperativeKernel(reinterpret_cast<void*>(across_grid), 8, 1, arguments);
  });
}

extern "C" int large_parameters(int* result) {
  return collect(result, [](int* out) {
    Table table = {};
    table.values[1999] = 70;
    from_table<<<1, 1>>>(7, table, 1999, out);
    return cudaSuccess;
  });
}

extern "C" int large_shared_memory(int* result) {
  return collect(result, [](int* out) {
    const auto kernel = in_shared_memory<kSharedInts>;
    cudaLaunchConfig_t config = {};
    config.gridDim = 1;
    config.blockDim = 32;
    config.dynamicSmemBytes = kSharedInts * sizeof(int);
    TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             config.dynamicSmemBytes));
    return cudaLaunchKernelEx(&config, kernel, out);
  });
}

extern "C" int function_pointer(int* result) {
  return collect(result, [](int* out) {
    Unary function;
    TRY(cudaMemcpyFromSymbol(&function, chosen, sizeof function));
    through_pointer<<<1, 1>>>(function, out);
    return cudaSuccess;
  });
}

extern "C" int variable_template(int* result) {
  return cudaMemcpyFromSymbol(result, of_template<31>, sizeof *result);
}

extern "C" int launch_bounds(int* result) {
  cudaFuncAttributes attributes;
  TRY(cudaFuncGetAttributes(&attributes, bounded));
  *result = attributes.maxThreadsPerBlock;
  return cudaSuccess;
}
