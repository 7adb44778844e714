// How to launch the `gemm` cubins, which compute out = x @ weight^T on compute capability 9.0:
//
//   extern "C" __global__ void gemm(T* out, const T* x, const T* weight,
//                                   int64_t m, int64_t n, int64_t k);
//
// T is the variant's dtype. out is [m, n], x is [m, k] and weight is [n, k], all contiguous.
// x and weight are 16-byte aligned, and k is a multiple of 8. The grid is
// ceil(m / GEMM_TILE_M) * ceil(n / GEMM_TILE_N) blocks of GEMM_THREADS threads, with no dynamic
// shared memory.

#pragma once

#define GEMM_TILE_M 128
#define GEMM_TILE_N 64
#define GEMM_THREADS 256
