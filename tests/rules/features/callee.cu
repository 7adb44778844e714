// See calls.cu.

__device__ int offset = 3;
__device__ int callee(int x) { return 3 * x; }
