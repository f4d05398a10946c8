#include "store/varints.h"

const struct varint_kernel *varints_fastest(void)
{
    return &varints_portable;
}
