// With callee.cu: device code that calls, and reads, across sources.

extern __device__ int callee(int);
extern __device__ int offset;
static __device__ int own = 2;

static __global__ void child(int* out) { *out += 100; }

static __global__ void caller(int* out) {
  *out = callee(own) + offset;
  child<<<1, 1>>>(out);
}

// 109, or a negative error.
extern "C" int run() {
  int result = 0, *out;
  if (const cudaError_t error = cudaMalloc(&out, sizeof result)) return -error;
  caller<<<1, 1>>>(out);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  const cudaError_t error = cudaGetLastError();
  return error ? -error : result;
}
