// Linked into every torch module on the full ATen API, which defines CUBINET_NAMESPACE,
// CUBINET_REAL and CUBINET_WRAP first. The last two name the constructor of torch::Library.

#include <cstdint>
#include <optional>
#include <string>

namespace {
enum Kind { kDef, kImpl, kFragment };
}

extern "C" {

void CUBINET_REAL(void* library, int kind, std::string name, std::optional<std::uint16_t> key,
                  const char* file, std::uint32_t line);

// Whatever namespace the source names, the operators go into the variant's own.
void CUBINET_WRAP(void* library, int kind, std::string, std::optional<std::uint16_t> key,
                  const char* file, std::uint32_t line) {
  CUBINET_REAL(library, kind == kDef ? kFragment : kind, CUBINET_NAMESPACE, key, file, line);
}
}
