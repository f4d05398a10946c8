/* The portable kernel is compiled to Advanced SIMD, which every AArch64 processor has. */
#include "replay/play.h"

const struct kernel *const vector_kernels[] = {NULL};
