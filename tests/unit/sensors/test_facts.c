/* Facts about a machine, its load and its environment. */
#include "bench.h"

#include "sensors/environment.h"

#include <unistd.h>

#define CPUS "/sys/devices/system/cpu/"
#define COMMIT "0123456789abcdef0123456789abcdef01234567"

extern const struct source source_processor, source_system, source_devices, source_git, source_topology, source_load,
    source_throttling;
static const struct source *const list[] = {&source_git,    &source_throttling, &source_load,     &source_processor,
                                            &source_system, &source_devices,    &source_topology, NULL};

static void put_server(const struct bench *bench)
{
    static const char *const files[][2] = {
        {"/proc/cpuinfo", "processor\t: 0\nvendor_id\t: GenuineIntel\nmodel\t\t: 85\nmodel name\t: Xeon Gold 6148\n"
                          "microcode\t: 0x2007006\nflags\t\t: fpu avx avx2 avx512fx\n\nprocessor\t: 1\nmodel\t: 1"},
        {CPUS "cpufreq/policy0/scaling_governor", "performance"},
        {CPUS "cpufreq/policy1/scaling_governor", "powersave"},
        {CPUS "cpufreq/policy2/scaling_governor", "performance"},
        {CPUS "intel_pstate/no_turbo", "1"},
        {CPUS "smt/active", "1"},
        {"/proc/meminfo", "MemTotal:       196608 kB\nHugePages_Total:      16\nHugepagesize:       2048 kB"},
        {"/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never"},
        {"/etc/os-release", "NAME=\"Rocky\"\nPRETTY_NAME=\"Rocky Linux 9.3\""},
        {"/.singularity.d/runscript", ""},
        {"/sys/class/net/lo/mtu", "65536"},
        {"/sys/class/infiniband/mlx5_0/ports/1/rate", "200 Gb/sec (4X HDR)"},
        {"/sys/class/infiniband/mlx5_0/device/vendor", "0x15b3"},
        {"/sys/module/nvidia/version", "550.54.15"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        bench_put(bench, files[i][1], "%s", files[i][0]);
    g_autofree char *link = g_strconcat(bench->root, "/sys/class/infiniband/mlx5_0/device/driver", NULL);
    assert_int_equal(symlink("../../bus/pci/drivers/mlx5_core", link), 0);
}

static void a_server_is_described(void **state)
{
    static const char *const facts[][2] = {
        {"cpu.name", "Xeon Gold 6148"},
        {"cpu.model", "85"},
        {"cpu.microcode", "0x2007006"},
        {"cpu.extensions", "avx avx2"},
        {"cpu.governor", "performance, powersave"},
        {"cpu.turbo", "off"},
        {"cpu.smt", "on"},
        {"system.virtual_machine", "no"},
        {"system.container", "apptainer"},
        {"system.os", "Rocky Linux 9.3"},
        {"memory.bytes", "201326592"},
        {"memory.huge_pages", "16"},
        {"memory.swap_bytes", "(none)"},
        {"memory.transparent_huge_pages", "madvise"},
        {"network.mlx5_0", "mlx5_core, 200 Gb/sec (4X HDR)"},
        {"network.lo", "(none)"},
        {"driver.nvidia", "550.54.15"},
        {"topology.packages", "2"},
        {"topology.cores", "4"},
        {"topology.l3", "2 x 1024 KiB"},
        {"topology.core_cpus", "0-1 2-3 4-5 6-7"},
    };
    struct bench *bench = *state;
    put_server(bench);
    bench_open(bench, list);
    bench_finish(bench);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        assert_string_equal(bench_fact(bench, facts[i][0]), facts[i][1]);
}

static void an_arm_server_is_described(void **state)
{
    static const char *const facts[][2] = {
        {"cpu.name", "Arm Neoverse V2"},
        {"cpu.vendor", "Arm"},
        {"cpu.stepping", "r0p1"},
        {"cpu.extensions", "asimd atomics sve sve2 bti"},
        {"cpu.sve_bits", "128"},
        {"cpu.clock_hz", "1000000000"},
        {"system.virtual_machine", "(none)"},
    };
    struct bench *bench = *state;
    bench_put(
        bench,
        "processor\t: 0\nBogoMIPS\t: 2000.00\nFeatures\t: fp asimd atomics sve sve2 svebf16 bti\n"
        "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd4f\nCPU revision\t: 1\n",
        "/proc/cpuinfo");
    bench_put(bench, "16", "/proc/sys/abi/sve_default_vector_length");
    bench_open(bench, list);
    bench_finish(bench);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        assert_string_equal(bench_fact(bench, facts[i][0]), facts[i][1]);
}

static void an_empty_tree_gives_reasons(void **state)
{
    struct bench *bench = *state;
    bench_open(bench, list);
    bench_finish(bench);
    assert_outcome(bench, 0, SENSOR_ABSENT, "no git repository");
    assert_outcome(bench, 1, SENSOR_ABSENT, "no CPU quota");
    assert_outcome(bench, 2, SENSOR_ABSENT, "/proc/stat");
    assert_true(g_str_has_prefix(bench_fact(bench, "cpu.turbo"), "unavailable"));
    assert_int_equal(g_hash_table_size(bench->tracks), 0);
}

static void a_linked_work_tree_with_packed_references_has_its_commit(void **state)
{
    struct bench *bench = *state;
    bench_put(bench, "gitdir: ../main/.git/worktrees/fix", "/home/fix/.git");
    bench_put(bench, "ref: refs/heads/fix", "/home/main/.git/worktrees/fix/HEAD");
    bench_put(bench, "../..", "/home/main/.git/worktrees/fix/commondir");
    bench_put(bench, "# pack-refs\nffff refs/heads/fix-2\n" COMMIT " refs/heads/fix", "/home/main/.git/packed-refs");
    bench->directory = "/home/fix/build/bin";
    bench_open(bench, list);
    bench_finish(bench);
    assert_string_equal(bench_fact(bench, "git.commit"), COMMIT);
    assert_string_equal(bench_fact(bench, "git.branch"), "fix");
}

static void a_reference_cannot_bring_in_another_file(void **state)
{
    struct bench *bench = *state;
    bench_put(bench, "ref: refs/heads/../../../notes", "/.git/HEAD");
    bench_put(bench, "", "/.git/refs/heads/main");
    bench_put(bench, "hunter2", "/notes");
    bench_open(bench, list);
    assert_outcome(bench, 0, SENSOR_ABSENT, "no commit");
}

static void put_counts(const struct bench *bench, const char *stat, const char *quota, const char *heat)
{
    bench_put(bench, stat, "/proc/stat");
    bench_put(bench, quota, "/sys/fs/cgroup/job/cpu.stat");
    for (int cpu = 0; cpu < 4; cpu++) {
        bench_put(bench, cpu < 2 ? "0" : "1", CPUS "cpu%d/topology/physical_package_id", cpu);
        bench_put(bench, heat, CPUS "cpu%d/thermal_throttle/package_throttle_count", cpu);
    }
}

static void load_and_throttling_are_followed(void **state)
{
    struct bench *bench = *state;
    bench_put(bench, "0::/job/step", "/proc/self/cgroup");
    bench_put(bench, "max 100000", "/sys/fs/cgroup/job/step/cpu.max");
    bench_put(bench, "150000 100000", "/sys/fs/cgroup/job/cpu.max");
    put_counts(bench, "cpu  100 0 0 5 5 0 0 10 0 0\ncpu0 1", "nr_periods 9\nnr_throttled 2", "4");
    bench_open(bench, list);
    put_counts(bench, "cpu  200 50 30 900 70 15 5 60 80 0\ncpu0 1", "nr_periods 99\nnr_throttled 9", "7");
    bench_finish(bench);
    assert_sum(bench, "cpu host -1", 200.0 / (double)sysconf(_SC_CLK_TCK));
    assert_sum(bench, "stolen host -1", 50.0 / (double)sysconf(_SC_CLK_TCK));
    assert_sum(bench, "throttling quota -1", 7);
    assert_sum(bench, "throttling heat -1", 6);
    assert_string_equal(bench_fact(bench, "cpu.quota"), "1.5");
}

static void only_settings_leave_the_environment(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"OMP_NUM_THREADS=4,2", "4,2"},
        {"OMP_PLACES={0:4},{4:4}", "{0:4},{4:4}"},
        {"OMPI_MCA_btl=self,vader", "self,vader"},
        {"UCX_RNDV_THRESH=64kb", "64kb"},
        {"MKL_DYNAMIC=FALSE", "FALSE"},
        {"CUDA_VISIBLE_DEVICES=GPU-8932f937-d72c-4106-c12f-20bd9faed9f6", "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6"},
        {"LD_LIBRARY_PATH=/spack/fftw-3-q3bxe5ngh2vkwl7jr4yqkzu6/lib", "/spack/fftw-3-q3bxe5ngh2vkwl7jr4yqkzu6/lib"},
        {"LOADEDMODULES=gcc/12:fftw@3.3.10", "gcc/12:fftw@3.3.10"},
        {"LOADEDMODULES=gcc/12:me:hunter2@host", ENVIRONMENT_WITHHELD},
        {"LD_LIBRARY_PATH=/mnt/me:hunter2@10.0.0.7/lib", ENVIRONMENT_WITHHELD},
        {"OMP_NOTE=hunter2", ENVIRONMENT_WITHHELD},
        {"UCX_CARD=4111111111111111", ENVIRONMENT_WITHHELD},
        {"NCCL_NET=https://me:pw@host", ENVIRONMENT_WITHHELD},
        {"UCX_TLS=ghp_16C7e42F292c6912E7710c838347", ENVIRONMENT_WITHHELD},
        {"MALLOC_CONF=password:x", ENVIRONMENT_WITHHELD},
        {"OMP_API_KEY=1234", NULL},
        {"OMPI_MCA_orte_precondition_transports=1-2", NULL},
        {"SLURM_JWT=abc", NULL},
        {"HOME=/home/me", NULL},
        {"OMP_PLACES OMP_SCHEDULE=x", NULL},
        {"OMP_PLACES", NULL},
        {"=x", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *value = NULL;
        g_autofree char *key = environment_fact(rows[i][0], &value);
        if (g_strcmp0(key != NULL ? value : NULL, rows[i][1]) != 0)
            fail_msg("%s gives %s", rows[i][0], key != NULL ? value : "nothing");
    }
}

int main(void)
{
    sources_prepare();
    g_setenv("HWLOC_SYNTHETIC", "package:2 l3:1(size=1048576) core:2 pu:2", TRUE);
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_server_is_described),
        BENCH_TEST(an_arm_server_is_described),
        BENCH_TEST(an_empty_tree_gives_reasons),
        BENCH_TEST(a_linked_work_tree_with_packed_references_has_its_commit),
        BENCH_TEST(a_reference_cannot_bring_in_another_file),
        BENCH_TEST(load_and_throttling_are_followed),
        cmocka_unit_test(only_settings_leave_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
