#include "host/sampler.h"

#include "host/clock.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel delivers registers in the order of their numbers: frame pointer, any link register, stack pointer, pc. */
#if defined(__x86_64__)
#define LINK_REGISTERS 0
#define SAMPLED_REGISTERS (1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP)
#elif defined(__aarch64__)
#define LINK_REGISTERS 1
#define SAMPLED_REGISTERS \
    (1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC)
#else
#error "no sampled registers for this architecture"
#endif

enum {
    STACK_BYTES = 4096, /* enough to reach the innermost timed call, which is all that is needed */
    RING_BYTES_MAX = 256 * 1024,
    RING_BYTES_MIN = 32 * 1024,
    TRIAL_PERIOD_NS = 150000,
    TRIAL_SAMPLES = 7,
    TRIAL_LIMIT_NS = 3000000,
    INTERRUPTION_MIN_NS = 700,
    INTERRUPTION_USUAL_NS = 15000, /* in a virtual machine */
    INTERRUPTION_MAX_NS = 100000,
    COLD_FACTOR_PCT = 150, /* samples that come rarely find the caches cold, and leave them so */
};

struct sample_record {
    struct perf_event_header header;
    uint64_t time;
    uint64_t register_abi;
    uint64_t fp_and_link[1 + LINK_REGISTERS], sp, pc;
    uint64_t stack_room;
    uint8_t stack[STACK_BYTES];
    uint64_t stack_bytes;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

struct sampler {
    int fd;
    struct perf_event_mmap_page *page;
    const uint8_t *ring;
    size_t ring_bytes, mapped_bytes;
    uint64_t position;
    uint64_t lost;
    union {
        struct perf_event_header header;
        struct sample_record sample;
        struct lost_record lost;
    } record;
};

static int open_event(pid_t tid, int64_t period_ns)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_REGISTERS,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC_RAW,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

struct sampler *sampler_open(pid_t tid, int64_t period_ns, bool is_likely_busy)
{
    int fd = open_event(tid, period_ns);
    if (fd < 0)
        return NULL;
    /* Rings are locked memory, of which a user may have little. */
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), least_bytes = MAX(RING_BYTES_MIN, page_bytes);
    for (size_t bytes = is_likely_busy ? RING_BYTES_MAX : least_bytes; bytes >= least_bytes; bytes /= 2) {
        void *pages = mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (pages == MAP_FAILED)
            continue;
        struct sampler *sampler = g_new0(struct sampler, 1);
        sampler->fd = fd;
        sampler->page = pages;
        sampler->ring = (const uint8_t *)pages + page_bytes;
        sampler->ring_bytes = bytes;
        sampler->mapped_bytes = page_bytes + bytes;
        return sampler;
    }
    close(fd);
    errno = ENOMEM;
    return NULL;
}

void sampler_close(struct sampler *sampler)
{
    if (sampler == NULL)
        return;
    munmap(sampler->page, sampler->mapped_bytes);
    close(sampler->fd);
    g_free(sampler);
}

int sampler_fd(const struct sampler *sampler)
{
    return sampler->fd;
}

bool sampler_set_period(struct sampler *sampler, int64_t period_ns)
{
    return ioctl(sampler->fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0;
}

/* The next BYTES, which are copied only if they wrap around: little of a sample's stack is ever read. */
static const void *view_ring(struct sampler *sampler, size_t bytes)
{
    size_t start = sampler->position % sampler->ring_bytes, first = sampler->ring_bytes - start;
    if (bytes <= first)
        return sampler->ring + start;
    memcpy(&sampler->record, sampler->ring + start, first);
    memcpy((uint8_t *)&sampler->record + first, sampler->ring, bytes - first);
    return &sampler->record;
}

bool sampler_next(struct sampler *sampler, struct sample *sample)
{
    for (bool is_sample = false; !is_sample;) {
        __atomic_store_n(&sampler->page->data_tail, sampler->position, __ATOMIC_RELEASE);
        if (sampler->position == __atomic_load_n(&sampler->page->data_head, __ATOMIC_ACQUIRE))
            return false;
        struct perf_event_header header = *(const struct perf_event_header *)view_ring(sampler, sizeof header);
        if (header.type == PERF_RECORD_LOST)
            sampler->lost += ((const struct lost_record *)view_ring(sampler, sizeof(struct lost_record)))->count;
        is_sample = header.type == PERF_RECORD_SAMPLE && header.size == sizeof(struct sample_record);
        if (is_sample && sample != NULL) {
            const struct sample_record *record = view_ring(sampler, sizeof *record);
            *sample = (struct sample){record->time,
                                      record->pc,
                                      record->sp,
                                      record->fp_and_link[0],
                                      LINK_REGISTERS ? record->fp_and_link[LINK_REGISTERS] : 0,
                                      record->stack,
                                      MIN(record->stack_bytes, STACK_BYTES)};
        }
        sampler->position += header.size;
    }
    return true;
}

uint64_t sampler_take_lost(struct sampler *sampler)
{
    uint64_t lost = sampler->lost;
    sampler->lost = 0;
    return lost;
}

static int compare_ns(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static int64_t median_ns(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_ns);
    return count > 0 ? values[count / 2] : 0;
}

int64_t sampler_cost_of_gaps(int64_t *gaps_ns, size_t count)
{
    qsort(gaps_ns, count, sizeof *gaps_ns, compare_ns);
    while (count > 0 && gaps_ns[count - 1] > INTERRUPTION_MAX_NS)
        count--;
    return (count > 0 ? gaps_ns[(count - 1) / 2] : INTERRUPTION_USUAL_NS) * COLD_FACTOR_PCT / 100;
}

/* A sample shows as a gap in a loop that does nothing but read the clock. So do other interrupts, and other tasks. */
static int64_t measure_sample(struct sampler *sampler)
{
    int64_t gaps_ns[TRIAL_SAMPLES];
    size_t count = 0;
    int64_t before_ns = clock_read_ns(CLOCK_MONOTONIC);
    for (int64_t running_ns = 0; count < TRIAL_SAMPLES && running_ns < TRIAL_LIMIT_NS;) {
        int64_t gap_ns = clock_read_ns(CLOCK_MONOTONIC) - before_ns;
        before_ns += gap_ns;
        running_ns += MIN(gap_ns, INTERRUPTION_MAX_NS);
        if (gap_ns < INTERRUPTION_MIN_NS)
            continue;
        if (sampler_next(sampler, NULL))
            gaps_ns[count++] = gap_ns;
        while (sampler_next(sampler, NULL))
            continue;
        before_ns = clock_read_ns(CLOCK_MONOTONIC);
    }
    return sampler_cost_of_gaps(gaps_ns, count);
}

/* Switching the event off and on cancels and sets its timer, as switching its thread out and in does. */
static int64_t measure_switch(int fd)
{
    int64_t times_ns[TRIAL_SAMPLES];
    for (size_t i = 0; i < TRIAL_SAMPLES; i++) {
        int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        times_ns[i] = clock_read_ns(CLOCK_MONOTONIC) - start_ns;
    }
    return median_ns(times_ns, TRIAL_SAMPLES);
}

static char *explain_refusal(int error)
{
    g_autofree char *setting = NULL;
    if ((error == EACCES || error == EPERM) &&
        g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &setting, NULL, NULL) &&
        g_ascii_strtoll(setting, NULL, 10) > 2)
        return g_strdup_printf("perf_event_open is forbidden: kernel.perf_event_paranoid is %s and must be 2 or less",
                               g_strstrip(setting));
    return g_strdup_printf("perf_event_open failed: %s", g_strerror(error));
}

bool sampler_calibrate(struct sampling_costs *costs, char **reason)
{
    struct sampler *sampler = sampler_open(0, TRIAL_PERIOD_NS, false);
    if (sampler == NULL) {
        *reason = explain_refusal(errno);
        return false;
    }
    costs->sample_ns = measure_sample(sampler);
    costs->switch_ns = measure_switch(sampler->fd);
    sampler_close(sampler);
    return true;
}
