"""cubinet's rules and providers."""

load(
    "//cuda_rules/private:providers.bzl",
    _CudaLibraryInfo = "CudaLibraryInfo",
    _KernelInfo = "KernelInfo",
)
load("//cuda_rules/private/rules:cc_headers.bzl", "cc_headers_rule")
load("//cuda_rules/private/rules:compile_commands.bzl", _compile_commands = "compile_commands")
load("//cuda_rules/private/rules:kernel_wheels.bzl", _kernel_wheels = "kernel_wheels")
load("//cuda_rules/private/rules:torch_headers.bzl", _torch_headers = "torch_headers")
load("//python:cubinet/vendors/cuda/rules.bzl", _CUDA = "VENDOR", _cuda_cubins = "cuda_cubins", _cuda_generator = "cuda_generator", _cuda_library = "cuda_library", _cuda_module = "cuda_module")

cc_headers = cc_headers_rule(_CUDA)
compile_commands = _compile_commands
cuda_cubins = _cuda_cubins
cuda_generator = _cuda_generator
cuda_library = _cuda_library
cuda_module = _cuda_module
kernel_wheels = _kernel_wheels
torch_headers = _torch_headers
CudaLibraryInfo = _CudaLibraryInfo
KernelInfo = _KernelInfo
