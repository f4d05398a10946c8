# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Experiments in containers, against tests/doubles/engine, and what a trial leaves behind. slurm.sh has Slurm, and
# tests/container/check a real container.

# shellcheck source=tests/scenarios/places.bash
source "$here/places.bash"

check_no_container() {
    [[ -z $(ls engine/containers) ]] || fail "a container is left"
}

# check_engine ENGINE NVIDIA_OPTION: the first trial moves the tag, and the second must not follow it.
check_engine() {
    use_stand_ins
    write_echoing_experiment "touch $folder/engine/images/${id//a/b}; echo ${id//a/b} >$folder/engine/tag"
    echo 0.1 >engine/delay
    experiment echo.yaml --runs 2 --on "$1" --image site/app --gpus nvidia --mount /usr/share \
        --place-option=--cpuset-cpus=0
    check_echoed 2
    check '.place | [.name, .image, .image_id, .gpus] == [$name, "site/app", "sha256:" + $id, "nvidia"]
        and (.image_digest | test("^site/app@sha256:d{64}$"))' --arg name "$1" --arg id "$id"
    check 'all(.trials[]; .place.waited_s | tonumber >= 0.1)'
    [[ $(grep -c "^$1 \[run\] .*\[$2\] .*\[--cpuset-cpus=0\] .*\[$id\] .*\[run\]" engine/calls) == 2 ]] ||
        fail "the calls were: $(<engine/calls)"
    check_text engine/calls ",source=$folder," ,source=/usr/share,
    check_no_container

    rm engine/delay
    capture "$sonde" reproduce results -o again --yes --runs 1
    "$sonde" bench again --json >report.json
    check '.place.image_id == "sha256:" + $id and [.trials[].status] == ["ok"]' --arg id "$id"

    write_endless_experiment
    experiment endless.yaml --on "$1" --image site/app --gpus amd
    check '[.trials[].status] == ["timed_out"]'
    check_text engine/calls '\[--device=/dev/kfd\] \[--device=/dev/dri\]'
    check_no_container
    wait_until program_has_gone
}

scenario_place_docker() {
    check_engine docker --gpus=all
    check_text engine/calls '\[--cap-add=PERFMON\]'
    touch engine/is_old
    experiment --on docker --image site/app --runs 1 --warmup 0 -- true
    check_status 0
}

scenario_place_podman() {
    check_engine podman --device=nvidia.com/gpu=all
}

scenario_place_apptainer() {
    use_stand_ins
    echo image >app.sif
    id=$(sha256sum <app.sif | cut -c 1-64)
    write_echoing_experiment :
    experiment echo.yaml --runs 1 --image app.sif --gpus amd
    check_echoed 1
    check '.place | .name == "apptainer" and .image_digest == "sha256:" + $id' --arg id "$id"
    check_text engine/calls "\[--rocm\] \[$folder/app.sif\] \[env\] .*\[run\]"

    write_echoing_experiment "echo other >$folder/app.sif"
    experiment echo.yaml --runs 2 --on apptainer --image app.sif
    check '[.trials[].status] == ["ok", "failed"] and (.trials[1].reason | test("app.sif has changed"))'

    SONDE_CACHE_DIR=$folder/cache experiment --runs 2 --warmup 0 --image docker://site/app --gpus nvidia -- true
    check_status 0
    [[ $(grep -c '^apptainer \[pull\]' engine/calls) == 1 ]] || fail "the calls were: $(<engine/calls)"
    check_text engine/calls "\[--nv\] \[$folder/cache/images/sha256-[0-9a-f]{64}.sif\]"
}

# refuses STATUS PATTERN ARGUMENT...
refuses() {
    experiment "${@:3}" -- true
    check_status "$1"
    check_text err "^sonde: .*$2"
}

scenario_place_mistakes() {
    use_stand_ins
    refuses 2 'choose among local, slurm' --on slrum
    refuses 2 'choose among nvidia' --on docker --gpus 2
    refuses 2 'needs a container' --on local --image site/app
    refuses 2 'not the name of an image' --image=--privileged
    refuses 2 'give options as on a command line' --on docker --place-option debug
    refuses 2 'no such folder' --on docker --mount /a:/b
    refuses 1 'localhost/sonde:amd: .*packaging/containers/build' --on podman --gpus amd
    ! grep -q pull engine/calls || fail "sonde's own image was pulled"
    refuses 1 'pull access denied' --on docker --image site/other
    refuses 1 'could not start a container: .*unknown flag: --fast' --on docker --image site/app --place-option=--fast
    refuses 1 'No such file' --image missing.sif
    mkdir engine/empty
    ln -s "$(command -v env)" "$(command -v sh)" engine/empty
    echo "$folder/engine/empty" >engine/path
    refuses 1 'the image has no sonde' --image site/app --on podman
    check_no_container
}

scenario_place_outlives_killed_runner() {
    use_stand_ins
    write_endless_experiment none
    start_experiment endless.yaml --on docker --image site/app
    await pid
    kill -KILL "$job"
    finish
    wait_until program_has_gone
    wait_until rmdir engine/containers 2>/dev/null
}

scenario_place_image_for_host() {
    local kind
    for kind in cpu nvidia amd; do
        capture "$checkout/packaging/containers/build" --dry-run --engine=buildah --base 'a b' $kind
        check_text out "^'buildah' 'bud' .*/Containerfile.$kind' '--build-arg' 'BASE=a b' '--tag' 'localhost/sonde:$kind'"
        check_text "$checkout/packaging/containers/Containerfile.$kind" '^ARG BASE='
    done
    # Both must choose alike on this host.
    use_stand_ins
    capture "$checkout/packaging/containers/build" --dry-run
    check_text out "^'podman' 'build' "
    refuses 1 "$(grep -o 'localhost/sonde:[a-z]*' out): " --on podman
}
