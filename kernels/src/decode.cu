// A block attends from a tile of the query heads that share a KV head to one split of a sequence.
// Splits are cut on the device, so a captured graph stays right when the lengths change.

#include "decode.h"

#include <cubinet/params.h>
#include <math_constants.h>

#include "launch.cuh"
#include "softmax_state.cuh"

namespace kernels {
namespace {

using T = cubinet::params::dtype;
using P = WidePack<T>;

constexpr int kDim = cubinet::params::head_dim;
constexpr int kPartialFloats = partial_floats(kDim);
constexpr int kThreads = 128;
constexpr int kLanes = kDim / P::size;     // threads in a team, which shares one token
constexpr int kTeams = kThreads / kLanes;  // each team has a softmax of its own until the end
constexpr int kAhead = 4;                  // tokens that a team loads at once
static_assert(kDim % P::size == 0 && 32 % kLanes == 0, "a team must fit a warp evenly");

// One element of an attention output over some of the tokens, not yet divided by the sum.
struct Partial {
  SoftmaxState state = SoftmaxState::empty();
  float value = 0;

  __device__ void add(SoftmaxState other, float other_value) {
    const SoftmaxState both = state + other;
    value = value * both.weight(state.largest) + other_value * both.weight(other.largest);
    state = both;
  }
  __device__ T result() const { return static_cast<T>(state.sum == 0 ? 0 : value / state.sum); }
};

__device__ P load(const void* data, int64_t offset) {
  return reinterpret_cast<const P*>(static_cast<const T*>(data) + offset)[threadIdx.x % kLanes];
}

__device__ P load(const Pages& from, int page, int slot, int head) {
  return load(from.data,
              page * from.page_stride + slot * from.slot_stride + head * from.head_stride);
}

__device__ float team_dot(const P& a, const P& b) {
  float sum = 0;
  for (int i = 0; i < P::size; ++i) sum += a.get(i) * b.get(i);
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(~0u, sum, distance);
  }
  return sum;
}

template <int kTile>
__global__ void __launch_bounds__(kThreads) attend_kernel(const Decode d, int tiles) {
  const int group = d.heads / d.kv_heads;
  const int64_t sequence = blockIdx.x / tiles / d.kv_heads;
  const int kv_head = blockIdx.x / tiles % d.kv_heads;
  const int first_head = kv_head * group + blockIdx.x % tiles * kTile;
  const int heads = min(kTile, (kv_head + 1) * group - first_head);
  const int team = threadIdx.x / kLanes;

  const int64_t length = d.seq_lens[sequence];
  const bool in_table = 0 <= length && length <= d.table_width * d.page_size;
  const unsigned begin = in_table ? length * blockIdx.y / d.splits : 0;
  const unsigned end = in_table ? length * (blockIdx.y + 1) / d.splits : 0;
  const unsigned page_size = d.page_size;
  const int32_t* pages = d.page_table + sequence * d.table_width;

  P q[kTile];
  SoftmaxState state[kTile];
  float values[kTile][P::size] = {};
  for (int h = 0; h < kTile; ++h) {
    const int head = first_head + min(h, heads - 1);
    q[h] = load(d.q, sequence * d.q_batch_stride + head * d.q_head_stride);
    state[h] = SoftmaxState::empty();
    if (!in_table) state[h].sum = CUDART_NAN_F;
  }

  for (unsigned base = begin; base < end; base += kTeams * kAhead) {
    P k[kAhead] = {}, v[kAhead] = {};
    float mask[kAhead];
#pragma unroll
    for (int t = 0; t < kAhead; ++t) {
      const unsigned token = base + t * kTeams + team;
      const int page = token < end ? pages[token / page_size] : -1;
      const bool in_cache = 0 <= page && page < d.pages;
      mask[t] = in_cache ? 0 : token < end ? CUDART_NAN_F : -CUDART_INF_F;
      if (in_cache) {
        k[t] = load(d.k, page, token % page_size, kv_head);
        v[t] = load(d.v, page, token % page_size, kv_head);
      }
    }
#pragma unroll
    for (int h = 0; h < kTile; ++h) {
      float scores[kAhead], largest = -CUDART_INF_F;
      for (int t = 0; t < kAhead; ++t) {
        scores[t] = team_dot(q[h], k[t]) * d.scale + mask[t];
        largest = fmaxf(largest, scores[t]);
      }
      const float factor = state[h].raise(largest);
      for (int i = 0; i < P::size; ++i) values[h][i] *= factor;
      for (int t = 0; t < kAhead; ++t) {
        const float weight = state[h].weight(scores[t]);
        state[h].sum += weight;
        for (int i = 0; i < P::size; ++i) values[h][i] += weight * v[t].get(i);
      }
    }
  }

  __shared__ SoftmaxState team_states[kTile][kTeams];
  __shared__ float team_values[kTile][kTeams * kDim];
  for (int h = 0; h < kTile; ++h) {
    if (threadIdx.x % kLanes == 0) team_states[h][team] = state[h];
    for (int i = 0; i < P::size; ++i) team_values[h][threadIdx.x * P::size + i] = values[h][i];
  }
  __syncthreads();

  for (int element = threadIdx.x; element < heads * kDim; element += kThreads) {
    const int h = element / kDim, i = element % kDim;
    Partial total;
    for (int t = 0; t < kTeams; ++t) total.add(team_states[h][t], team_values[h][t * kDim + i]);
    const int64_t row = sequence * d.heads + first_head + h;
    if (d.splits == 1) {
      static_cast<T*>(d.out)[row * kDim + i] = total.result();
    } else {
      float* partial = d.partials + (row * d.splits + blockIdx.y) * kPartialFloats;
      partial[i] = total.value;
      if (i == 0) *reinterpret_cast<SoftmaxState*>(partial + kDim) = total.state;
    }
  }
}

__global__ void merge_kernel(T* out, const float* partials, int splits) {
  const int64_t row = blockIdx.x;
  Partial total;
  for (int split = 0; split < splits; ++split) {
    const float* partial = partials + (row * splits + split) * kPartialFloats;
    total.add(*reinterpret_cast<const SoftmaxState*>(partial + kDim), partial[threadIdx.x]);
  }
  out[row * kDim + threadIdx.x] = total.result();
}

template <int kTile>
void attend(const Decode& d, cudaStream_t stream) {
  const int tiles = (d.heads / d.kv_heads + kTile - 1) / kTile;
  const dim3 grid(d.batch * d.kv_heads * tiles, d.splits);
  attend_kernel<kTile><<<grid, kThreads, 0, stream>>>(d, tiles);
}

}  // namespace

const char* paged_decode(const Decode& d, void* raw_stream) {
  const auto stream = static_cast<cudaStream_t>(raw_stream);
  d.heads == d.kv_heads ? attend<1>(d, stream) : attend<4>(d, stream);
  if (d.splits > 1) {
    merge_kernel<<<d.batch * d.heads, kDim, 0, stream>>>(static_cast<T*>(d.out), d.partials,
                                                         d.splits);
  }
  return launch_error();
}

}  // namespace kernels
