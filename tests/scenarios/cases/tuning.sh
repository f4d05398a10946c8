# shellcheck shell=bash
# The tuner: results stay right whichever way a call goes. No time is asserted; tests/unit/tuning has the learning rule.
# shellcheck disable=SC2016,SC2154 # the dollars are jq's, and lib.sh sets the variables

readonly libraries=/usr/lib/$processor-linux-gnu

# Programs get the reference BLAS and LAPACK, and OpenBLAS is there to stand in.
need_backends() {
    [[ -e $libraries/blas/libblas.so.3 && -e $libraries/lapack/liblapack.so.3 && -e $libraries/libopenblas.so.0 ]] ||
        skip "Debian's reference BLAS and LAPACK, or OpenBLAS, are not installed"
    need_program numerics
    export LD_LIBRARY_PATH=$libraries/blas:$libraries/lapack
    export OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4
}

# tuned [OPTION...] -- COMMAND...: with hardly any probes, which is quicker.
tuned() {
    profile --tune --functions main --no-samples "$@"
}

# forced COMMAND...: every call goes another way than the one before.
forced() {
    SONDE_TUNE_EXPLORE=always tuned -- "$@"
    check_status 0
    report
}

# went_elsewhere FUNCTION...: some calls of each went to another library. When forced, just those have no saving.
went_elsewhere() {
    local name
    for name; do
        check 'any(.tuning[]; .function == $name and .saved_s == null)' --arg name "$name"
    done
}

nothing_was_refused() {
    check 'warns("not used|left alone|not tuned") | not'
}

scenario_tuning_passes_the_blas_tests() {
    need_backends
    [[ -x $libraries/blas/xblat3d ]] || skip "libblas-test is not installed"
    local name sample
    for name in xblat1z:- xscblat1:- xblat2c:cblat2.in xdcblat2:din2 xblat3d:dblat3.in xzcblat3:zin3; do
        sample=$libraries/blas/${name#*:}
        [[ -e $sample ]] || sample=/dev/null
        # Two sizes instead of six.
        sed -E 's/^[0-9]+( +NUMBER OF VALUES OF N)/2\1/; s/^[0-9 ]+( VALUES OF N)/2 7 \1/' "$sample" >input
        rm -f ./*blat*.out
        forced "$libraries/blas/${name%:*}" <input
        cat ./*blat*.out >>out 2>/dev/null || true
        check_text out 'PASS'
        ! grep -E 'FAIL|FATAL|SUSPECT|\*\*\*\*' out err || fail "${name%:*} has failed"
        check '[.tuning[] | select(.saved_s == null)] | length >= 3'
        nothing_was_refused
    done
}

scenario_tuning_passes_the_lapack_tests() {
    need_backends
    [[ -x $libraries/lapack/xlintstd ]] || skip "liblapack-test is not installed"
    export SONDE_TUNE_BACKENDS=$libraries/libopenblas.so.0
    sed -E 's/^7( +Number of values of [MN]$)/2\1/; s/^0 1 2 3 5 10 50( +Values of [MN] )/3 10\1/
            /^D[A-Z0-9]{2} /{/^D(GE|PO|QR) /!d}' "$libraries/lapack/dtest.in" >input
    forced "$libraries/lapack/xlintstd" <input
    check_text out 'DGE routines passed the threshold' 'DPO drivers +passed' 'DQR routines passed the tests of the err'
    ! grep -iE 'failed|\*\*\*' out || fail "the tests of linear equations have failed"
    went_elsewhere dgetrf_ dgetri_ dpotrf_ dgeqrf_ dorgqr_
    nothing_was_refused

    sed -E '2s/^[0-9]+/1/; 3s/^[0-9 ]+/6 /; 4s/^[0-9]+/1/' "$libraries/lapack/se2.in" >input
    forced "$libraries/lapack/xeigtstz" <input
    check_text out 'drivers +passed the threshold'
    ! grep -iE 'failed|\*\*\*' out || fail "the tests of eigensolvers have failed"
    went_elsewhere zheev_ zheevd_ zheevr_
    nothing_was_refused

    # These compare eigenvalues from two calls bit for bit.
    sed -E '2s/^[0-9]+/1/; 3s/^[0-9 ]+/10 /; 4s/^[0-9]+/1/' "$libraries/lapack/nep.in" >input
    forced "$libraries/lapack/xeigtstd" <input
    check_text out 'DHS passed the threshold'
    ! grep -iE 'failed|\*\*\*' out || fail "the tests of nonsymmetric eigenproblems have failed"

    # These compute again the residual on which a solver has stopped.
    sed -E 's/^11( +Number of values of M)/4\1/' "$libraries/lapack/dstest.in" >input
    forced "$libraries/lapack/xlintstds" <input
    check_text out 'DSGESV routines passed the threshold' 'DSPOSV routines passed the threshold'
    went_elsewhere sgetrf_ spotrs_
    check '[.tuning[] | select(.function == "dsymm_").saved_s != null] == [true, true]'
}

scenario_tuning_counts_calls_by_class() {
    need_backends
    SONDE_TUNE_BACKENDS='' tuned -- "$bin/numerics" classes
    report
    check '[.tuning[] | select(.function == "dgemm_") | "\(.calls) \(.shape)"] | sort == ["1000 m=2..3 n=2..3 k=1 NN",
        "1000 m=2..3 n=2..3 k=1 NT", "1000 m=4..7 n=2..3 k=2..3 NN", "3000 m=2..3 n=2..3 k=2..3 NN"]'
    check '[.tuning[] | select(.function != "dgemm_").calls] | sort == [1000, 1000, 1000, 1000, 1000, 1000, 6000]'
}

scenario_tuning_leaves_errors_to_the_program() {
    need_backends
    native "$bin/numerics" errors
    check_text native.out 'DGEMM refuses argument 13' 'DGEMV refuses argument 11'
    SONDE_TUNE_BACKENDS=$libraries/libopenblas.so.0 forced "$bin/numerics" errors
    check_as_native
    went_elsewhere dgemm_ dgemv_
    unset LD_LIBRARY_PATH
    native "$bin/numerics" errors_in_c
    check_text native.out 'DGEMM refuses argument 13'
    SONDE_TUNE_BACKENDS=$libraries/libopenblas.so.0 forced "$bin/numerics" errors_in_c
    check_as_native
    went_elsewhere cblas_dgemm
}

scenario_tuning_under_many_threads() {
    need_backends
    forced "$bin/numerics" threads
    went_elsewhere dgemm_ ddot_ zdotc_ daxpy_
    check '[.tuning[] | select(.function == "dgemm_").calls] | add == 13 * 3 * 16'
    nothing_was_refused
    LD_LIBRARY_PATH='' OPENBLAS_NUM_THREADS=2 forced "$bin/numerics" threads
    went_elsewhere dgemm_
}

scenario_tuning_goes_on_after_a_fork() {
    need_backends
    forced "$bin/numerics" forks
    check '[.tuning[] | select(.function == "dgemm_").calls] | add == 3 * 16'
    nothing_was_refused
}

scenario_tuning_threads_disturb_nothing() {
    need_backends
    local mode
    for mode in signals cores forks ending regions; do
        forced timeout -s KILL 30 "$bin/bystanders" "$mode"
        went_elsewhere dgemm_
    done
}

scenario_tuning_reaches_a_static_blas() {
    need_backends
    need_program numerics_static
    native "$bin/numerics_static" errors
    SONDE_TUNE_BACKENDS=$libraries/libopenblas.so.0 forced "$bin/numerics_static" errors
    check_as_native
    went_elsewhere dgemm_ dgemv_
    SONDE_TUNE_BACKENDS=$libraries/libopenblas.so.0 forced "$bin/numerics_static" threads
    went_elsewhere dgemm_ ddot_ zdotc_ daxpy_
    nothing_was_refused
}

scenario_tuning_keeps_errno_and_floating_point_state() {
    need_backends
    forced "$bin/numerics" state
    went_elsewhere ddot_
    check 'warns("traps floating-point") and any(.tuning[]; .function == "daxpy_" and .saved_s == 0)'
    native "$bin/numerics" rounding
    forced "$bin/numerics" rounding
    check_as_native
}

scenario_tuning_refuses_faulty_backends() {
    need_backends
    head -c 9000 "$bin/plugins/libopenblas_faulty.so" >libopenblas_cut.so
    local false=$bin/plugins/libopenblas
    export SONDE_TUNE_BACKENDS=${false}_faulty.so:${false}_wide.so:$folder/libopenblas_cut.so
    forced "$bin/numerics" forks
    check 'warns("faulty.so is not used for ddot_: its results differ") and warns("faulty.so is not used for dgemm_")'
    check 'warns("faulty.so .*returns complex numbers") and warns("wide.so .*64-bit") and warns("cut.so.*no readable")'
    check 'all(.tuning[]; .choice == "default")'
    forced "$bin/numerics" workspace
    went_elsewhere dgeqrf_ zgesdd_
}

scenario_tuning_steps_aside_under_a_memory_limit() {
    need_backends
    need_unsanitized "whose shadow memory exceeds any limit"
    forced bash -c 'ulimit -v 8000000; exec "$0" forks' "$bin/numerics"
    check '.tuning == [] and warns("not tuned: its memory is limited")'
}

scenario_tuning_keeps_ranks_alike() {
    need_backends
    native "$bin/numerics" eigenvectors
    forced "$bin/numerics" eigenvectors
    ! cmp -s native.out out || fail "another LAPACK gave the same bits, so this scenario shows nothing"
    forced env PMI_RANK=1 PMI_SIZE=2 "$bin/numerics" eigenvectors
    check_as_native
    check 'any(.tuning[]; .function == "dsyev_" and .kept_alike)'
    check 'any(.tuning[]; .kept_alike and (.shape | test("in LAPACK")))'
    went_elsewhere dgemm_
    forced env PMI_RANK=1 PMI_SIZE=2 "$bin/numerics" scalapack
    check '[.tuning[] | [.function, .shape, .kept_alike]] | sort
        == [["ddot_", "in LAPACK", true], ["dgemm_", "NT", false]]'
}

scenario_tuning_replaces_fftw_plans() {
    need_program transforms
    forced "$bin/transforms"
    went_elsewhere fftw_execute_dft fftw_execute_dft_r2c fftw_execute_dft_c2r fftw_execute_r2r fftwf_execute_dft
    check '[.tuning[].calls] | add == 9 * 6'
    "$sonde" report run --decisions | jq '.decisions[] |= . + {library: "FFTW", build: .program_build}' >frozen
    tuned --decisions frozen -- "$bin/transforms"
    mv out first.out
    tuned --decisions frozen -- "$bin/transforms"
    check_status 0
    check_same first.out out
    report
    check 'all(.tuning[]; .choice == "measured plan") and (warns("frozen") | not)'
    forced "$bin/transforms" small-stack
    check '[.tuning[] | [.calls, .saved_s]] == [[6, 0]]'
}

# Which library wins depends on the machine's load, so the decision is planted. What is asserted of time holds
# however slow the calls are: 100 products take the reference BLAS over 10 ms.
scenario_tuning_is_kept_and_can_be_frozen() {
    need_backends
    export SONDE_TUNE_BACKENDS=$libraries/libopenblas.so.0
    forced "$bin/numerics" products 1
    local build kept
    build=$("$sonde" report run --decisions | jq -e '.decisions[0] | select(.library == "OpenBLAS").build')
    # The plans and copies stay shared; only the decisions are this scenario's own.
    cp -rs "$SONDE_CACHE_DIR" cache 2>/dev/null || true
    chmod 700 cache
    rm -f cache/tuning/decisions-*
    export SONDE_CACHE_DIR=$folder/cache
    native "$bin/numerics" products 100
    tuned -- "$bin/numerics" products 100
    ! cmp -s native.out out || fail "OpenBLAS was not tried"
    report
    check '.tuning[0] | .function == "dgemm_" and .shape == "m=128..255 n=128..255 k=128..255 NT" and .calls == 100'

    kept=$(echo cache/tuning/decisions-*)
    jq -e --argjson build "$build" 'select(.decisions[0].function == "dgemm_")
        | .decisions[0] += {library: "OpenBLAS", build: $build, threads: 1, rate: 1, default_rate: 1e6}' \
        "$kept" >planted
    mv planted "$kept"
    tuned -- "$bin/numerics" products 1
    report
    check '.tuning[0].library == "OpenBLAS"'
    check '.tuning_summary.fixed_settings[0].setting | test("LD_PRELOAD=.*openblas")'
    "$sonde" report run --tuning >out
    check_text out 'Tuning changed 1 of 1 class' 'dgemm_ .* Open'
    "$sonde" report run --decisions >frozen

    native "$bin/numerics" products 3
    tuned --decisions frozen -- "$bin/numerics" products 3
    mv out first.out
    ! cmp -s native.out first.out || fail "the frozen decision was not followed"
    tuned --decisions frozen -- "$bin/numerics" products 3
    check_same first.out out

    ignored() {
        tuned "${@:2}" -- "$bin/numerics" products 3
        check_as_native_but_for_messages
        report
        grep -qE "$1" err || check 'warns($pattern)' --arg pattern "$1"
    }
    head -c 200 frozen >changed
    ignored 'changed is ignored.*damaged' --decisions changed
    jq '.machine = "Z80"' frozen >changed
    ignored 'ignored.*another processor, Z80' --decisions changed
    jq '.decisions[0].program_build = "0123456789abcdef"' frozen >changed
    ignored 'ignored.*another build' --decisions changed
    jq '.decisions[0].build = "0123456789abcdef"' frozen >changed
    ignored 'not followed.*0123456789abcdef' --decisions changed
    truncate -s 100 cache/tuning/decisions-*
    SONDE_TUNE_BACKENDS='' ignored 'decisions-.*json is ignored.*damaged'
    tuned --decisions absent -- true
    check_status 2
}
