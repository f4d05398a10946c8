# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The hazards that only AArch64 has. Each program's opening comment says what its hazard is.

# on_processor VARIABLE=VALUE: sonde and the program run on another of the emulator's machines.
on_processor() {
    [[ -n ${SONDE_TEST_SYSROOT:-} ]] || skip "only an emulator can be another processor"
    export "${1?}"
}

# Pointer authentication
scenario_signed_exceptions() { harmless exceptions_signed; }
scenario_signed_cancellation() { harmless cancellation_signed; }
scenario_signed_backtrace() { harmless backtrace_signed; }
scenario_signed_coroutines() { harmless coroutines_signed migrating; }
scenario_signed_return_address() { harmless return_address_signed; }
scenario_signed_tail_calls() { harmless tail_calls_signed; }

# Branch target identification
scenario_guarded_code() { harmless guarded; }

# The linker marks a library only if all its objects are marked. Whether the system's own are is not up to sonde.
scenario_own_objects_have_landing_pads() {
    need_commands readelf
    local objects
    mapfile -t objects < <(find "$build"/src/{agent,gpu,tuner} -name '*.o')
    ((${#objects[@]} > 50)) || fail "the agent's objects were not found"
    readelf --notes "${objects[@]}" >notes
    (($(grep -c 'feature: BTI, PAC' notes) == ${#objects[@]})) || fail "not all are marked:"$'\n'"$(<notes)"
}

# Vector state
scenario_streaming_registers() { harmless registers streaming; }

scenario_longest_vectors() {
    on_processor "QEMU_CPU=$QEMU_CPU,sve-default-vector-length=256"
    harmless registers
}

scenario_agent_has_no_vector_instructions() {
    need_commands aarch64-linux-gnu-objdump
    aarch64-linux-gnu-objdump --disassemble --no-show-raw-insn --no-addresses "$build/lib/sonde/libsonde-agent.so" |
        awk '/^</ { name = $1 } /^\t[^<]*[\t {][bhsdqvzp][0-9]+([,.}]|$)/ || /[\t ][xw]18([],]|$)/ { print name }' |
        sort -u >found
    printf '%s\n' '<arch_call_preserving>:' '<arch_syscall>:' >allowed
    check_same allowed found
}

# Reach
scenario_veneers() {
    harmless entries_far
    [[ -z ${SONDE_TEST_SYSROOT:-} || -e has-veneers ]] || fail "the library's patches do not lead to veneers"
}
scenario_veneers_in_guarded_code() { harmless guarded_far; }
scenario_veneers_under_signals() { harmless single_step_far unwinding; }

# Other machines
scenario_without_extensions() {
    on_processor QEMU_CPU=cortex-a57
    harmless registers
}

scenario_signals_without_extensions() {
    on_processor QEMU_CPU=cortex-a57
    harmless single_step unwinding
}

scenario_a64fx() {
    on_processor QEMU_CPU=a64fx
    harmless calling_convention
}

# with_pages BYTES
with_pages() {
    on_processor "QEMU_PAGESIZE=$1"
    harmless steps work dlopen thread fork
}

scenario_pages_of_16_kb() { with_pages 16384; }
scenario_pages_of_64_kb() { with_pages 65536; }
