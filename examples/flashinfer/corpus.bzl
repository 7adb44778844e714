"""Six of FlashInfer's modules, with the flags of its own build. Valid Python too."""

MODULES = {
    "cascade": ["cascade.cu", "flashinfer_cascade_binding.cu"],
    "concat_mla": ["concat_mla.cu"],
    "fp4_kv_dequantization": ["fp4_kv_dequantization.cu"],
    "fp4_kv_quantization": ["fp4_kv_quantization.cu"],
    "page": ["page.cu", "flashinfer_page_binding.cu"],
    "quantization": ["quantization.cu", "csf_scales.cu", "flashinfer_quantization_binding.cu"],
}

COPTS = [
    "-std=c++17",
    "-O3",
    "-use_fast_math",
    "-DNDEBUG",
    "--expt-relaxed-constexpr",
    "-static-global-template-stub=false",
] + [
    "-DFLASHINFER_ENABLE_" + dtype
    for dtype in ["F16", "BF16", "FP8_E4M3", "FP8_E5M2", "FP8_E8M0", "FP4_E2M1"]
]
