# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Debian's own arm64 programs, stripped as they come, with the C library probed too.

options=(--budget off --also 'libc.so.6:*')

# as_native PROGRAM ARGUMENT...: of the sysroot's, or of the machine's own.
as_native() {
    local program=${SONDE_TEST_SYSROOT:-}/usr/bin/$1
    [[ -x $program ]] || skip "there is no $program"
    native "$program" "${@:2}"
    [[ -s native.out ]] || fail "without sonde, there is no output"
    profile "${options[@]}" -- "$program" "${@:2}"
    check_as_native
    report
    check '.run.complete and ([.functions[] | select(.timed_calls > 0)] | length > 40)'
}

scenario_debian_xz() {
    seq 30000 >input
    as_native xz --threads=2 --block-size=50000 --stdout input
    check 'calls("lzma_code") > 0 and calls("malloc") > 0'
}

scenario_debian_sqlite() {
    as_native sqlite3 :memory: 'create table t as with recursive n(i) as (select 1 union all select i + 1 from n
        where i < 2000) select i, printf("%x", i * i) as s from n; create index by_s on t(s);
        select count(*), sum(a.i), max(b.s) from t a join t b on a.s = b.s where a.s like "%1%"'
    check 'calls("sqlite3_step") > 0 and calls("malloc") > 0'
}

scenario_debian_numpy() {
    options=(--functions '@cblas' --functions 'Py*') # timing all of it would take minutes under an emulator
    as_native python3.11 -c 'import numpy; a = numpy.arange(900.).reshape(30, 30); print((a @ a @ a).sum())'
    check 'calls("cblas_dgemm") == 2 and calls("Py_RunMain") == 1'
}
