#pragma once

#include <cstdint>

// Enqueues `out = x * factor`. Returns CUDA's text for an error, or else null.
const char* launch_scale(void* out, const void* x, int64_t count, void* stream);
