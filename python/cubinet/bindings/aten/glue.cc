// Follows torch's glue in a module that uses torch::Library, which defines CUBINET_REAL and
// CUBINET_WRAP first. They name that class's constructor.

#include <cstdint>
#include <optional>
#include <string>

namespace {
enum Kind { kDef, kImpl, kFragment };
}

extern "C" {

void CUBINET_REAL(void* library, int kind, std::string name, std::optional<std::uint16_t> key,
                  const char* file, std::uint32_t line);

void CUBINET_WRAP(void* library, int kind, std::string name, std::optional<std::uint16_t> key,
                  const char* file, std::uint32_t line) {
  CUBINET_REAL(library, kind == kDef ? kFragment : kind, renamed(name.c_str(), kind != kImpl), key,
               file, line);
}
}
