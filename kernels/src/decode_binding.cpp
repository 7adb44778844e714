// cubinet_kernels/decode.py checks the arguments.

#include <torch/csrc/stable/library.h>

#include <optional>

#include "decode.h"
#include "torch_stream.h"

namespace {

using torch::stable::Tensor;

kernels::Pages pages_of(const Tensor& cache) {
  return {cache.data_ptr(), cache.stride(0), cache.stride(1), cache.stride(2)};
}

void paged_decode(Tensor out, Tensor q, Tensor k_cache, Tensor v_cache, Tensor page_table,
                  Tensor seq_lens, double scale, int64_t splits, std::optional<Tensor> workspace) {
  kernels::Decode d{};
  d.out = out.data_ptr();
  d.q = q.data_ptr();
  d.q_batch_stride = q.stride(0);
  d.q_head_stride = q.stride(1);
  d.k = pages_of(k_cache);
  d.v = pages_of(v_cache);
  d.page_table = static_cast<const int32_t*>(page_table.data_ptr());
  d.seq_lens = static_cast<const int32_t*>(seq_lens.data_ptr());
  d.pages = k_cache.size(0);
  d.table_width = page_table.size(1);
  d.page_size = k_cache.size(1);
  d.batch = q.size(0);
  d.heads = q.size(1);
  d.kv_heads = k_cache.size(2);
  d.splits = splits;
  d.scale = scale;
  if (splits > 1) {
    const int64_t floats = splits * d.batch * d.heads * kernels::partial_floats(q.size(2));
    STD_TORCH_CHECK(workspace && workspace->numel() >= floats, splits,
                    " splits need a workspace of ", floats, " floats");
    d.partials = static_cast<float*>(workspace->data_ptr());
  }
  kernels::on_current_stream(q, [&](void* stream) { return kernels::paged_decode(d, stream); });
}

}  // namespace

STABLE_TORCH_LIBRARY(decode, m) {
  m.def(
      "paged_decode(Tensor(a!) out, Tensor q, Tensor k_cache, Tensor v_cache, Tensor page_table, "
      "Tensor seq_lens, float scale, int splits, Tensor(b!)? workspace) -> ()");
}

STABLE_TORCH_LIBRARY_IMPL(decode, CUDA, m) { m.impl("paged_decode", TORCH_BOX(&paged_decode)); }
