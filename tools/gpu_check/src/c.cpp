#include "scale.h"

extern "C" const char* scale(void* out, const void* x, int64_t count, void* stream) {
  return launch_scale(out, x, count, stream);
}
