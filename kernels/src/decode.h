#pragma once

#include <cstdint>

namespace kernels {

// A [pages, page_size, kv_heads, head_dim] array, with strides in elements.
struct Pages {
  const void* data;
  int64_t page_stride;
  int64_t slot_stride;
  int64_t head_stride;
};

// What one split leaves in the workspace for one head: its values, then a SoftmaxState.
constexpr int partial_floats(int head_dim) { return head_dim + 2; }

struct Decode {
  void* out;      // [batch, heads, head_dim]
  const void* q;  // [batch, heads, head_dim]
  int64_t q_batch_stride;
  int64_t q_head_stride;
  Pages k;
  Pages v;
  const int32_t* page_table;  // [batch, table_width]
  const int32_t* seq_lens;    // [batch]
  float* partials;            // [batch, heads, splits, partial_floats]; unused for one split
  int64_t pages;
  int64_t table_width;
  int64_t page_size;
  int batch;
  int heads;
  int kv_heads;
  int splits;
  float scale;
};

const char* paged_decode(const Decode& problem, void* stream);

}  // namespace kernels
