# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# `sonde bench` and `sonde reproduce`. The program is a script that notes each of its starts in the file $STARTS.

write_study() {
    mkdir study
    export STARTS=$folder/starts
    echo 20 >study/data.txt
    cat >study/app <<'END'
#!/bin/sh
echo "$1" >>"$STARTS"
read -r base <data.txt
echo "Rate: 1,00$1"
echo "Sum = $((base + $1 + ${WRONG:-0}))" >result.txt
[ "$(grep -c '' "$STARTS")" != "${HANG_AT:-}" ] || { echo $$ >"$STARTS.hangs"; exec sleep 60; }
END
    chmod +x study/app
    cat >study/e.yaml <<'END'
command: ./app {n}
parameters:
  n:
    1: {sum: 21}
    2: {sum: 22}
inputs: data.txt
figure_of_merit: {name: rate, after: "Rate:"}
checks: {after: Sum, equals: {sum}, file: result.txt}
warmup: 0
runs: 2
END
}

bench() {
    capture "$sonde" bench "$@"
}

check_starts() {
    [[ $(xargs <starts) == "$1" ]] || fail "the program's starts were $(xargs <starts) and not $1"
}

check_experiment() {
    "$sonde" report "$1" --json >report.json
    check "$2"
}

fingerprint() {
    (cd "$1" && find . -printf '%p %T@ %s\n' | sort)
}

scenario_bench_outputs() {
    need_commands sqlite3
    write_study
    MY_TOKEN=hunter2xyzzy bench -o e study/e.yaml
    check_status 0
    check_starts '1 2 2 1'
    check_text out '^n=1 +2 .* 1,001 '
    check_text err '^n=2: run 2 of 2: '
    check_experiment e '.complete and [.variants[] | [.parameters.n, .ok, .merit.mean]] == [["1", 2, 1001], ["2", 2, 1002]]'
    check '.variants[0] | .energy_j == null or .energy_j.mean > 0'
    check 'any(.files[]; .name == "data.txt" and .sha256 == $sum and .kept)' --arg sum "$(sha256sum <study/data.txt | cut -c-64)"
    check 'any(.files[]; .role == "library" and (.name | test("libc[.-]")) and (.sha256 | length) == 64)'
    [[ $(sqlite3 e/summary.sqlite 'select v.name, count(*), avg(merit) from counted join variants v on variant = v.id
        group by 1' | xargs) == 'n=1|2|1001.0 n=2|2|1002.0' ]] || fail "the database is wrong"
    [[ $(ls e/trials/0002/work) == result.txt && ! -e study/result.txt ]] || fail "the trial did not keep to its folder"
    ! grep -rq hunter2xyzzy e || fail "the folder holds a secret"

    mv e moved
    capture "$sonde" report --markdown
    check_text out '^\| n=2 \| 2 \| .* \| 1,002 \|'
    bench moved --trials
    check_text out '^3,n=2,2,1,0,ok,.*,moved/trials/0003/run'
    "$sonde" report moved/trials/0003/run --json >report.json
    check '.run.command == ["./app", "2"]'
}

scenario_bench_keeps_text_as_text() {
    bench -o e --runs 1 --warmup 0 --csv --set 'v==1+1 | $(touch made)' -- printf '%s{x}\377' '{v}' --vs true '<b>|'
    check_status 0
    [[ $(<e/trials/0001/stdout) == $'=1+1 | $(touch made){x}\377' && ! -e made ]] || fail "the value was not passed as it is"
    check_text out "\"'=1\\+1 "
    bench e --markdown
    check_text out "true '\\\\<b\\\\>\\\\\\|'"
    check_experiment e '.variants[0].time_s | .mean > 0 and .low == null'
}

scenario_bench_records_bad_runs() {
    cat >e.yaml <<'END'
commands:
  right: echo sum 7; exit 1
  wrong: echo sum 8
  broken: echo sum 7; echo out of memory >&2; exit 3
  stuck: setsid sleep 60 & echo $! >child; wait
shell: true
exit_codes: [0, 1]
checks: {after: sum, equals: 7}
time_limit: "{limit}"
parameters: {limit: 60}
warmup: 0
runs: 1
END
    grep -v stuck e.yaml >quick.yaml
    bench -o e quick.yaml
    check_status 1
    check_experiment e '[.trials[].status] == ["ok", "incorrect", "failed"]'
    check '[.variants[].time_s != null] == [true, false, false] and (.trials[2].reason | test("3: out of memory"))'

    grep -vE 'right|wrong|broken' e.yaml >stuck.yaml
    bench -o stuck stuck.yaml --set limit=1s
    check_status 1
    check_experiment stuck '.trials[0].status == "timed_out" and .variants[0].time_s == null'
    [[ ! -s child ]] || ! kill -0 "$(<child)" 2>/dev/null || fail "a process outlived the time limit"

    printf 'name: a\ncomand: b\n' >typo.yaml
    bench typo.yaml
    check_status 1
    check_text err '^sonde: typo.yaml: line 2: comand: .*did you mean command'
    bench -o . -- true
    check_status 1
    check_text err 'neither empty nor an experiment'
}

# hang_at N ARGUMENT...: starts `sonde bench` as $job, and waits until the program's Nth start hangs.
hang_at() {
    rm -f starts.hangs
    HANG_AT=$1 setsid env --default-signal "$sonde" bench "${@:2}" >out 2>hung.err &
    job=$!
    started+=("$job")
    wait_until test -s starts.hangs
}

scenario_bench_resumes() {
    write_study
    hang_at 2 study/e.yaml
    bench study/e.yaml
    check_status 1
    check_text err 'another sonde is running'
    kill -INT "$job"
    finish
    check_status 130
    check_text hung.err 'interrupted: 1 finished trial'
    mv sonde-bench-e-* e
    check_experiment e '(.complete | not) and (.trials | length) == 1'

    hang_at 4 -o e study/e.yaml
    kill -KILL "$job"
    finish
    printf '{"trial":{"numb' >>e/journal.jsonl

    local file
    for file in e.yaml app data.txt; do
        cp -p "study/$file" saved
        echo >>"study/$file"
        bench -o e study/e.yaml
        check_status 1
        check_text err "(the file|$file) has changed"
        cp -p saved "study/$file"
    done

    capture prlimit --fsize=40000 "$sonde" bench -o e study/e.yaml
    check_status 1
    check_text err '2 finished trials are kept'

    : >starts
    bench -o e study/e.yaml
    check_status 0
    ! kill -0 "$(<starts.hangs)" 2>/dev/null || fail "the killed runner's trial lives on"
    bench -o e study/e.yaml
    check_starts '2 1'
    check_experiment e '.complete and [.trials[] | [.variant, .status]] == [[0, "ok"], [1, "ok"], [1, "ok"], [0, "ok"]]'
    check '.warnings | all(test("damaged") | not)'
}

scenario_reproduce() {
    write_study
    bench -o study/e --runs 1 study/e.yaml
    tar -C study -cf e.tar e
    rm -r study starts
    tar -xf e.tar
    fingerprint e >before

    capture "$sonde" reproduce e
    check_status 2
    check_text err '^  \./app 2$' 'add --yes'
    [[ ! -e starts && -z $(compgen -G 'sonde-*') ]] || fail "it did something without leave"
    capture "$sonde" reproduce --yes -o e/inner e
    check_status 2

    capture "$sonde" reproduce --yes --json -o again e
    check_status 0
    check_starts '1 2'
    mv out report.json
    check '.results == "reproduced" and .performance == "inconclusive" and all(.differences[]; .what | test("app|data") | not)'

    WRONG=1 capture "$sonde" reproduce --yes --set n=2 -o wrong e
    check_status 1
    check_text out 'results were not reproduced' '"Sum" is 23, not 22'
    fingerprint e >after
    check_same before after

    echo 30 >e/inputs/data.txt
    capture "$sonde" reproduce --dry-run e
    check_text out '^input data.txt +sha256 [0-9a-f]+ +sha256 '
    ln -sf "$folder/before" e/inputs/data.txt
    capture "$sonde" reproduce --yes e
    check_status 1
    check_text err 'data.txt: no such input'
}

scenario_reproduce_finds_files_however_named() {
    mkdir -p 'my study'/{data/deep,lib}
    local file
    for file in data/deep/a b1.in b2.in lib/c ../d ../given; do
        echo "${file##*/}" >"my study/$file"
    done
    cat >'my study/e.yaml' <<'END'
paths: {graph: }
command: cat data/deep/a b1.in b2.in lib/c ../d renamed {graph} {here}/b1.in
environment: {FOLDER: lib, TOKEN: $TOKEN}
inputs: [data, "b*.in", {renamed: "{graph}"}]
warmup: 0
runs: 1
END
    TOKEN=hunter2xyzzy bench -o e 'my study/e.yaml' --set graph=given
    [[ $(xargs <e/trials/0001/stdout) == 'a b1.in b2.in c d given given b1.in' ]] || fail "it read other files"
    ! grep -rq hunter2xyzzy e || fail "the folder holds a secret"
    capture "$sonde" reproduce --dry-run e
    check_text out '^  folder +lib, not copied: the commands can write into .*/my study/lib'
    rm -r 'my study' d given
    capture "$sonde" reproduce --yes -o again e
    check_text out 'results were reproduced' '^folder lib .* not found'
}

scenario_reproduce_finds_files_that_are_not_named() {
    mkdir -p study/{deep,results} elsewhere
    local file
    for file in study/{a,deep/b,unread,once} elsewhere/c study/.token; do
        echo "${file##*/}" >"$file"
    done
    chmod a+r study/* study/deep/b elsewhere/c
    ln -s ../elsewhere/c study/c
    mkdir study/.git
    printf '%040d\n' 1 >study/.git/HEAD
    echo 'cat a deep/b c && echo x >results/x && { [ -e log ] || cat once .token >log; cat .token >/dev/null || :; }' >study/app
    SONDE_CACHE_DIR=$folder/study/cache "$sonde" run --quiet -o warm -- cat </dev/null
    (cd study && SONDE_CACHE_DIR=$PWD/cache "$sonde" bench -q -o ../e --runs 1 -- sh app >../out)
    check_text out 'also read a, c, deep/b,'
    check_experiment e '[.files[] | select(.opened) | [.name, .kept]]
        == [[".token", false], ["a", true], ["c", true], ["deep/b", true], ["results", false]]'

    echo other >study/a
    capture env -C study "$sonde" bench -o ../e --runs 2 -- sh app
    check_text err ' a has changed'

    rm -r study elsewhere
    capture "$sonde" reproduce --yes -o again e
    check_status 0
    check_text err '^  file +deep/b, a copy of ' '^  folder +results, empty'
    check_text out 'results were reproduced' '^file \.token .* not found'
    ! grep -Eq '^git\.|overhead' out || fail "it lists what always differs: $(<out)"
}

# A scheduler signals all processes of a job, and a program may then save its state and exit with 0.
scenario_bench_does_not_count_what_a_signal_cut_short() {
    local keeper run
    echo 'echo $(ps -o ppid= -p $PPID) $PPID >ids.new; mv ids.new ids; until [ -e go ]; do sleep 0.02; done' >app
    "$sonde" bench -o e --runs 1 --warmup 0 -- sh app >out 2>err &
    await ids
    read -r keeper run <ids
    [[ $(<"/proc/$keeper/comm") == sonde-keeper ]] || fail "$keeper is not the keeper"
    kill -STOP "$keeper"
    kill -TERM "$keeper"
    touch go
    wait_until grep -q '^State:.Z' "/proc/$run/status"
    kill -CONT "$keeper"
    wait $! || :
    check_experiment e '.trials == []'
}

scenario_reproduce_shows_what_it_would_run() {
    cp "$(type -P echo)" app
    bench -o e --runs 1 -- ./app hello
    cp "$(type -P printf)" app
    capture "$sonde" reproduce --yes -o again e
    check_status 1
    check_text out '^program app +sha256' 'its output differs'

    # What is shown comes from the file that is run, whatever the manifest says.
    printf 'shell: true\ncommand: "true\\r\\e[Ktouch x"\nenvironment: {BASH_ENV: y}\n' >e/experiment.yaml
    capture "$sonde" reproduce --dry-run e
    check_text out '^description experiment.yaml'
    grep -qF "BASH_ENV=y /bin/sh -c \$'true\\x0d\\x1b[Ktouch x'" out || fail "the command is not shown whole: $(<out)"
}
