#pragma once

#include <cfloat>

namespace kernels {

// The largest of some scores, and the sum of exp(score - largest) over them.
struct SoftmaxState {
  float largest;
  float sum;

  // `largest` starts finite, so that a masked score, -inf, never meets -inf - -inf.
  __device__ static SoftmaxState empty() { return {-FLT_MAX, 0}; }

  __device__ float weight(float score) const { return __expf(score - largest); }

  // Moves `largest` up to `score` if it is below; returns the factor for all weights so far.
  __device__ float raise(float score) {
    const float before = largest;
    largest = fmaxf(largest, score);
    const float factor = weight(before);
    sum *= factor;
    return factor;
  }

  __device__ SoftmaxState operator+(const SoftmaxState& other) const {
    SoftmaxState both = *this;
    both.raise(other.largest);
    both.sum += other.sum * both.weight(other.largest);
    return both;
  }
};

}  // namespace kernels
