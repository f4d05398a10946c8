/* Makes a program import what the nongnu libunwind does. Its archive can't be installed beside LLVM's. */
#include <signal.h>
#include <sys/mman.h>

__attribute__((used)) static int check_address(void *address, unsigned char *is_resident, sigset_t *signals)
{
    return sigfillset(signals) + mincore(address, 1, is_resident) + msync(address, 1, MS_ASYNC);
}
