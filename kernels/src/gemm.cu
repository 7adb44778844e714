// Two warpgroups each multiply 64 rows of a tile with wgmma, which only sm_90a has, while the
// next slice of k is copied into the other half of shared memory.

#include <cubinet/params.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "../include/gemm.h"

namespace {

using T = cubinet::params::dtype;

constexpr int kChunk = 8;   // elements in one 16-byte copy
constexpr int kSlice = 64;  // elements of k in a stage: 128 bytes, the width of the swizzle
constexpr int kChunks = kSlice / kChunk;
constexpr int kSums = 32;  // a thread's share of a 64 x 64 result
static_assert(sizeof(T) == 2 && GEMM_TILE_N == 64 && GEMM_TILE_M * 2 == GEMM_THREADS);

// The swizzle is a function of the address, and repeats every 1024 bytes.
struct alignas(1024) Stage {
  T x[GEMM_TILE_M][kSlice];
  T weight[GEMM_TILE_N][kSlice];
};

// Starts a copy into the 128-byte swizzled layout, with zeros past the matrix's edges.
template <int kRows>
__device__ void copy(T (&tile)[kRows][kSlice], const T* matrix, int64_t rows, int64_t k,
                     int64_t first_row, int64_t first_k) {
#pragma unroll
  for (int base = 0; base < kRows * kChunks; base += GEMM_THREADS) {
    const int row = (base + threadIdx.x) / kChunks, chunk = threadIdx.x % kChunks;
    const int64_t column = first_k + chunk * kChunk;
    const bool inside = first_row + row < rows && column < k;
    const T* from = inside ? matrix + (first_row + row) * k + column : matrix;
    const uint32_t to = __cvta_generic_to_shared(&tile[row][(chunk ^ row % 8) * kChunk]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(inside ? 16 : 0)
                 : "memory");
  }
}

__device__ uint64_t descriptor(const T* start) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  constexpr uint64_t kEightRowStride = uint64_t{1024 / 16} << 32;
  return kSwizzle128 | kEightRowStride | (__cvta_generic_to_shared(start) & 0x3ffff) / 16;
}

#define FOUR_SUMS(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define ALL_SUMS                                                                        \
  FOUR_SUMS(0), FOUR_SUMS(4), FOUR_SUMS(8), FOUR_SUMS(12), FOUR_SUMS(16), FOUR_SUMS(20), \
      FOUR_SUMS(24), FOUR_SUMS(28)
#define WGMMA(type)                                                                    \
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type             \
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15," \
               " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29,"  \
               " %30, %31}, %32, %33, 1, 1, 1, 0, 0;"                                  \
               : ALL_SUMS                                                              \
               : "l"(x), "l"(weight))

__device__ void multiply(float (&sums)[kSums], const Stage& stage) {
  // Naming the sums keeps the compiler from moving them across the asynchronous instructions.
  asm volatile("wgmma.fence.sync.aligned;" : ALL_SUMS::"memory");
#pragma unroll
  for (int offset = 0; offset < kSlice; offset += 16) {
    const uint64_t x = descriptor(&stage.x[threadIdx.x / 128 * 64][offset]);
    const uint64_t weight = descriptor(&stage.weight[0][offset]);
    if constexpr (std::is_same_v<T, __half>) {
      WGMMA("f16");
    } else {
      WGMMA("bf16");
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : ALL_SUMS::"memory");
}

}  // namespace

extern "C" __global__ void __launch_bounds__(GEMM_THREADS)
    gemm(T* out, const T* x, const T* weight, int64_t m, int64_t n, int64_t k) {
  __shared__ Stage stages[2];
  const int64_t tiles_n = (n + GEMM_TILE_N - 1) / GEMM_TILE_N;
  const int64_t first_m = blockIdx.x / tiles_n * GEMM_TILE_M;
  const int64_t first_n = blockIdx.x % tiles_n * GEMM_TILE_N;
  const auto fetch = [&](int64_t slice) {
    if (slice * kSlice >= k) return;
    copy(stages[slice % 2].x, x, m, k, first_m, slice * kSlice);
    copy(stages[slice % 2].weight, weight, n, k, first_n, slice * kSlice);
  };

  float sums[kSums] = {};
  fetch(0);
  for (int64_t slice = 0; slice * kSlice < k; ++slice) {
    // wgmma reads through the async proxy, which a barrier alone does not order.
    asm volatile("cp.async.wait_all; fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    fetch(slice + 1);
    multiply(sums, stages[slice % 2]);
  }

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < kSums; ++i) {
    const int64_t row = first_m + warp * 16 + lane / 4 + i / 2 % 2 * 8;
    const int64_t column = first_n + i / 4 * 8 + lane % 4 * 2 + i % 2;
    if (row < m && column < n) out[row * n + column] = static_cast<T>(sums[i]);
  }
}
