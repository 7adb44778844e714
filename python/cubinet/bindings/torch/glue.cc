// Linked into every torch module, which defines CUBINET_NAMESPACE and CUBINET_SHIMS first, and
// CUBINET_SOURCE_NAMESPACE unless it keeps its own names.
//
// Each shim of torch's C ABI becomes a jump through a table that is filled at load time. The
// module then names no torch library, and still loads where CPU torch lacks the CUDA shims.

#include <dlfcn.h>

namespace {

// Every shim that can be absent returns an error code, which its caller turns into an exception.
int absent_shim() { return 1; }

void* find(const char* name) {
  static void* const libraries[] = {dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD),
                                    dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD)};
  for (void* library : libraries) {
    if (void* address = library ? dlsym(library, name) : nullptr) return address;
  }
  return reinterpret_cast<void*>(absent_shim);
}

#ifdef CUBINET_SOURCE_NAMESPACE
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...);
}

// The sources' own namespace becomes the variant's, and any other stays as it is. Where no macro
// showed the link which one that is, it is the first in which operators are defined.
const char* renamed(const char* name, bool defines) {
  static const char* own = CUBINET_SOURCE_NAMESPACE;
  if (!*own && defines) own = __builtin_strdup(name);
  return __builtin_strcmp(name, own) == 0 ? CUBINET_NAMESPACE : name;
}
#endif

}  // namespace

#if defined(__aarch64__)
#define CUBINET_JUMP(slot) "adrp x16, " slot "\nldr x16, [x16, :lo12:" slot "]\nbr x16\n"
#else
#define CUBINET_JUMP(slot) "jmp *" slot "(%rip)\n"
#endif

#define CUBINET_DEFINE(name)                                                         \
  __attribute__((visibility("hidden"))) void* cubinet_slot_##name;                   \
  asm(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n" #name \
      ":\n" CUBINET_JUMP("cubinet_slot_" #name) ".popsection");
#define CUBINET_FILL(name) cubinet_slot_##name = find(#name);

extern "C" {

CUBINET_SHIMS(CUBINET_DEFINE)

// The priority puts this before the static initializers that register operators.
__attribute__((constructor(101))) static void fill_slots() { CUBINET_SHIMS(CUBINET_FILL) }

#ifdef CUBINET_SOURCE_NAMESPACE
int aoti_torch_library_init_fragment(const char* name, const char* file, unsigned line, void* out) {
  return call("aoti_torch_library_init_fragment", renamed(name, true), file, line, out);
}

int aoti_torch_library_init_def(const char* name, const char* file, unsigned line, void* out) {
  return aoti_torch_library_init_fragment(name, file, line, out);
}

int aoti_torch_library_init_impl(const char* name, const char* key, const char* file, unsigned line,
                                 void* out) {
  return call("aoti_torch_library_init_impl", renamed(name, false), key, file, line, out);
}
#endif

// This module's static libstdc++ throws exceptions that torch's shared one catches. Both must
// count them in one place, or std::uncaught_exceptions() stays wrong for the whole thread.
void* __cxa_get_globals() {
  static const auto shared = reinterpret_cast<void* (*)()>(find("__cxa_get_globals"));
  return shared();
}

void* __cxa_get_globals_fast() { return __cxa_get_globals(); }
}
