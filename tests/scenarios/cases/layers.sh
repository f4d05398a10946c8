# shellcheck shell=bash disable=SC2154
# The folders of src/ use only those below them, and the check of the manual can fail.

scenario_layers() {
    need_commands python3 nm
    "$checkout/scripts/check-layers" "$checkout/src" "$build/layers.tsv"
}

scenario_layers_check_finds_each_fault() {
    need_commands python3 nm cc
    mkdir -p src/{low,aside,high,stray}
    touch src/{low/low,aside/aside,high/high,stray/stray}.h
    printf '#include "high/high.h"\nvoid above(void);\nvoid twice(void) { above(); }\n' >src/low/low.c
    printf '#include "../aside/aside.h"\n#include <low/low.h>\nvoid twice(void) {}\nvoid above(void) {}\n' >src/high/high.c
    cc -Isrc -c src/*/*.c
    printf 'low\taside\tlow.o\naside\t\t\nhigh\tlow\thigh.o\n' >layers.tsv
    capture "$checkout/scripts/check-layers" src layers.tsv
    check_status 1
    sed 's/^/check-layers: /' >expected <<'END'
low links aside, which is not below it
high/high.c includes ../aside/aside.h, but high may not use aside
low/low.c includes high/high.h, but low may not use high
stray/stray.h is in no layer; give its folder one in CMakeLists.txt
twice is defined in both low/low and high/high
low/low refers to above, but low may not use high
END
    check_same expected err
}

# shellcheck disable=SC2016 # the backquotes are Markdown's
scenario_check_of_the_manual_finds_each_fault() {
    need_commands python3
    mkdir -p docs src/cli
    echo 'GOptionEntry entry = {"good", 0}; /* SONDE_GOOD */' >src/cli/main.c
    echo '# One `page`' >docs/page.md
    printf '%s\n' '[a](docs/page.md#one-page) [b](docs/page.md#two) [c](docs/none.md) `SONDE_GOOD` `SONDE_BAD`' \
        '`sonde run --good --bad -- app --own` `--good` `--lone` `src/cli/main.c` `src/none.c`' >README.md
    capture "$checkout/scripts/check-docs" .
    check_status 1
    printf '%s\n' docs/page.md#two docs/none.md SONDE_BAD --bad --lone src/none.c >expected
    cut -d ' ' -f 2 err | tr -d : >found
    check_same expected found
}
