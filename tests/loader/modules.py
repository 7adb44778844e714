"""Tiny shared objects that stand for kernels and for the CUDA driver.

They declare the few foreign functions that they call, so each compiles in milliseconds.
"""

import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from cubinet.provision import parts

SOURCES = {
    "c": "int value(void) { return VALUE; }",
    "tvm_ffi": """
        int __tvm_ffi_value(void* self, void* args, int count, long* result) {
          result[0] = 1, result[1] = VALUE;
          return 0;
        }""",
    "pybind11": """
        void* PyModule_Create2(void*, int);
        int PyModule_AddIntConstant(void*, const char*, long);
        static struct { long base[5]; const char *name, *doc; long size; void* rest[5]; }
            definition = {{1}, "NAMESPACE", 0, -1};
        void* PyInit_NAMESPACE(void) {
          void* module = PyModule_Create2(&definition, 1013);
          PyModule_AddIntConstant(module, "value", VALUE);
          return module;
        }""",
    "torch": """
        int aoti_torch_library_init_def(const char*, const char*, int, void**);
        int aoti_torch_library_init_impl(const char*, const char*, const char*, int, void**);
        int aoti_torch_library_def(void*, const char*);
        int aoti_torch_library_impl(void*, const char*, void (*)(long*, long, long));
        int aoti_torch_clone(void*, void**);
        int aoti_torch_aten_fill__Scalar(void*, double);
        static void filled(long* stack, long arguments, long results) {
          aoti_torch_clone((void*)stack[0], (void**)stack);
          aoti_torch_aten_fill__Scalar((void*)stack[0], VALUE);
        }
        __attribute__((constructor)) static void define(void) {
          void* library;
          aoti_torch_library_init_def("NAMESPACE", "", 0, &library);
          aoti_torch_library_def(library, "filled(Tensor x) -> Tensor");
          aoti_torch_library_init_impl("NAMESPACE", "CompositeImplicitAutograd", "", 0, &library);
          aoti_torch_library_impl(library, "filled", filled);
        }""",
}

_DRIVER = """
    static const int archs[] = {ARCHS};
    static __thread int current = -1;
    int initialized;
    void set_device(int device) { current = device; }
    int cuInit(unsigned flags) { initialized = 1; return 0; }
    int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
    int cuDeviceGetCount(int* count) { *count = sizeof archs / sizeof *archs; return 0; }
    int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
    int cuCtxGetDevice(int* device) { *device = current; return current < 0 ? 201 : 0; }
    int cuDeviceGetName(char* name, int size, int device) {
      name[0] = 'A' + device, name[1] = 0;
      return 0;
    }
    int cuDeviceGetAttribute(int* value, int attribute, int device) {
      *value = attribute == 75 ? archs[device] / 10 : archs[device] % 10;
      return 0;
    }"""

_NVML = """
    static const int archs[] = {ARCHS};
    int nvmlInit_v2() { return 0; }
    int nvmlShutdown() { return 0; }
    int nvmlDeviceGetCount_v2(unsigned* count) { *count = sizeof archs / sizeof *archs; return 0; }
    int nvmlDeviceGetHandleByIndex_v2(unsigned index, const int** gpu) {
      *gpu = archs + index;
      return 0;
    }
    int nvmlDeviceGetCudaComputeCapability(const int* gpu, int* major, int* minor) {
      *major = *gpu / 10, *minor = *gpu % 10;
      return 0;
    }"""


@cache
def compiler():
    folder, lock = parts.builtin("gcc-13")
    return folder / lock.facts["cxx"]


def shared_object(source, path, *flags):
    command = [compiler(), "-shared", "-fPIC", "-nostdlib", "-xc++", "-", "-xnone", *flags]
    subprocess.run([*command, "-o", path], input=f'extern "C" {{{source}}}'.encode(), check=True)


def module(binding, namespace, value, path):
    source = SOURCES[binding].replace("NAMESPACE", namespace).replace("VALUE", str(value))
    torch = binding == "torch" and Path(find_spec("torch").origin).parent / "lib/libtorch_cpu.so"
    shared_object(source, path, *([torch] if torch else []))


def driver(folder, archs, version=13000):
    """Writes a libcuda into `folder`, and returns the environment that makes it the driver."""
    source = _DRIVER.replace("ARCHS", ",".join(map(str, archs))).replace("VERSION", str(version))
    shared_object(source, folder / "libcuda.so.1")
    return {"LD_LIBRARY_PATH": str(folder)}


def nvml(folder, archs):
    """Writes NVIDIA's management library beside such a driver. It lists hidden GPUs too."""
    shared_object(_NVML.replace("ARCHS", ",".join(map(str, archs))), folder / "libnvidia-ml.so.1")
