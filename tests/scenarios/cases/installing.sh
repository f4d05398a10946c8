# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# What is installed from this build: a prefix, the Debian package, the source archive, man pages and completion.
# tests/install/check does the slow rest, which builds again.

# Root is not an ordinary user, so it acts as one.
become_ordinary() {
    mkdir -m 777 home
    cp "$bin/steps" home
    chmod a+rx . home/steps
    cd home || exit
    export HOME=$PWD SONDE_CACHE_DIR=$PWD/cache
    ((EUID == 0)) || return 0
    need_commands setpriv
    wrapper=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${wrapper[@]}" true || skip "there is no other user here"
}

# check_usable SONDE: it finds its agent and its groups, and nothing of the build.
check_usable() {
    sonde=$1
    native ./steps work
    profile --also @alloc -- ./steps work
    check_as_native
    check_profile exact
    [[ $(stat -c %u run) != 0 ]] || fail "the run was made by root"
    profile -- cat /proc/self/maps
    check_text out "$folder/.*/lib/sonde/libsonde-agent.so"
    ! grep -F "$build" out || fail "the installed sonde uses the build folder"
}

# install_into PREFIX
install_into() {
    need_commands cmake
    (umask 022 && cmake --install "$build" --prefix "$folder/$1" >installed) || fail "it could not be installed"
}

scenario_installed_and_moved() {
    need_commands readelf
    install_into first
    ! readelf --dynamic first/bin/sonde first/lib/{,sonde/}*.so | grep -F -e "$build" -e "$folder" ||
        fail "a binary names the build or the prefix"
    mv first 'moved: here'
    mkdir -m 755 links
    ln -s '../moved: here' links/prefix
    ln -s prefix/bin/sonde links/profiler
    become_ordinary
    check_usable "$folder/links/profiler"
}

scenario_module_file() {
    local program=/usr/lib/x86_64-linux-gnu/modulecmd.tcl
    [[ -x $program ]] || program=$(command -v modulecmd) || skip "Environment Modules is not installed"
    install_into first
    mv first 'my tools'
    mkdir -p linked/sonde copied/sonde
    ln -s "$folder/my tools"/share/modulefiles/sonde/* linked/sonde
    cp 'my tools'/share/modulefiles/sonde/* copied/sonde
    local before=$PATH
    unset MANPATH
    eval "$(MODULEPATH=$folder/linked "$program" bash load sonde)"
    [[ $(command -v sonde) == "$folder/my tools/bin/sonde" ]] || fail "the module does not put sonde on the PATH"
    [[ $MANPATH == "$folder/my tools/share/man:" ]] || fail "MANPATH hides the system's pages, or lacks sonde's: $MANPATH"
    eval "$(MODULEPATH=$folder/linked "$program" bash unload sonde)"
    [[ $PATH == "$before" ]] || fail "unloading leaves the PATH as $PATH"
    MODULEPATH=$folder/copied capture "$program" bash load sonde
    check_text err 'link to the installed module file'
    ! grep -w PATH out || fail "a copy that can't find sonde was loaded"
}

scenario_debian_package() {
    need_commands cpack dpkg-deb dpkg-shlibdeps file readelf
    need_unsanitized "and is not for packing"
    (umask 077 && cpack --config "$build/CPackConfig.cmake" -B packages >out 2>err) || fail "cpack failed"
    dpkg-deb --contents packages/sonde_*.deb >contents
    ! grep -vE '^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/' contents ||
        fail "these have the wrong owner, mode or place"
    check_text contents man1/sonde-run.1.gz zsh/vendor-completions/_sonde bash-completion/completions/sonde doc/sonde/copyright
    dpkg-deb --extract packages/sonde_*.deb root

    local library package
    dpkg-deb --field packages/sonde_*.deb Depends | tr , '\n' | awk '{ print $1 }' >depends
    readelf --dynamic root/usr/bin/sonde root/usr/lib/{,sonde/}*.so | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | sort -u >needed
    check_text needed libglib
    while read -r library; do
        package=$(dpkg-query --search "*/$library" | cut -d : -f 1)
        grep -qxF "$package" depends || fail "the package needs $library, but does not depend on $package"
    done <needed
    become_ordinary
    check_usable "$folder/root/usr/bin/sonde"
}

scenario_source_archive() {
    need_commands git cmake
    [[ -e $checkout/.git ]] || skip "this is no git checkout"
    [[ -e $build/page/viewer.js ]] || skip "this sonde was built without the viewer"
    "$checkout/packaging/source-archive" sonde.tar.gz "$build"/page/{index.html,viewer.js,viewer.css,LICENSE.preact} >/dev/null
    tar -xf sonde.tar.gz
    printf '#!/bin/sh\ntouch "%s/npm-was-run"\nexit 1\n' "$folder" >npm
    chmod +x npm
    cmake -S sonde -B configured -DSONDE_TESTS=OFF -DSONDE_WITH_VIEWER=ON -DNPM_PROGRAM="$folder/npm" >out 2>err ||
        fail "the archive can't be configured"
    [[ ! -e npm-was-run ]] || fail "the archive needs npm"
    check_same {"$build",configured}/page/viewer.js
}

scenario_spack_recipe_matches_the_build() {
    local recipe=$checkout/packaging/spack/spack_repo/sonde/packages/sonde/package.py version
    version=$("$sonde" --version)
    check_text "$recipe" "version\(\"${version#sonde }\"" "/${version/ /-}.tar.gz"
    check_same <(grep -o '^SONDE_WITH_[A-Z0-9]*:STRING' "$build/CMakeCache.txt" | cut -d : -f 1 | sort) \
        <(grep -o 'SONDE_WITH_[A-Z0-9]*' "$recipe" | sort)
}

subcommands() {
    "$sonde" --help | awk '/^  [a-z]/ && $1 != "sonde" { print $1 }'
}

options_of() {
    "$sonde" "$1" --help | sed -nE 's/^  (-., )?(--[-a-z0-9]+).*/\2/p'
}

scenario_manual() {
    need_commands mandoc
    local pages=$build/share/man/man1 command option
    mandoc -T lint -W warning "$pages"/* || fail "the pages have faults"
    mandoc -T ascii "$pages/sonde.1" | sed 's/.\x08//g' >overview
    check_text overview 'sonde-run\(1\)' SONDE_CACHE_DIR
    for command in $(subcommands); do
        check_text overview "sonde-$command\(1\)"
        mandoc -T ascii "$pages/sonde-$command.1" | sed 's/.\x08//g' >page
        check_text page '^SYNOPSIS' '^DESCRIPTION' "^ +sonde $command"
        for option in $(options_of "$command"); do
            check_text page "^ +(-., )?$option( |$)"
        done
    done
}

# completes SHELL SETUP
completes() {
    need_commands "$1" python3
    local command option
    mkdir my-run
    touch my-machine.yaml
    # Before the tab, and after it.
    cat >table <<'END'
sonde repo|sonde report
sonde help pred|sonde help predict
sonde report my|sonde report my-run/
sonde export --format pe|sonde export --format perfetto
sonde export --format=ot|sonde export --format=otf2
sonde predict --machine my-m|sonde predict --machine my-machine.yaml
sonde run --also @sca|sonde run --also @scalapack
sonde run --also @io --exclude lib:x --budget=2 --tra|sonde run --also @io --exclude lib:x --budget=2 --trace
sonde run -o my|sonde run -o my-run/
sonde run --budget 2 -- mkfif|sonde run --budget 2 -- mkfifo
sonde run --trace mkfif|sonde run --trace mkfifo
sonde run -- ./app my-m|sonde run -- ./app my-machine.yaml
sonde run -- ./app --tra|sonde run -- ./app --tra
END
    # Of each command, the last option that no other shares all but its last letter with.
    for command in $(subcommands); do
        option=$(options_of "$command" | awk '{ all = all "\n" $0; name[NR] = $0 } END {
            for (i = 1; i <= NR; i++)
                if (split(all, pieces, "\n" substr(name[i], 1, length(name[i]) - 1)) == 2)
                    last = name[i]
            print last
        }')
        [[ -z $option ]] || echo "sonde $command ${option%?}|sonde $command $option" >>table
    done
    mapfile -t lines < <(cut -d '|' -f 1 table)
    python3 "$checkout/tests/scenarios/programs/press_tab.py" "$1" "$2" "${lines[@]}" | sed 's/=$//' >completed
    check_same <(cut -d '|' -f 2 table) completed
}

scenario_completion_in_bash() { completes bash "source '$build/share/bash-completion/completions/sonde'"; }
scenario_completion_in_zsh() { completes zsh "fpath+=('$build/share/zsh/site-functions'); autoload compinit; compinit -u -D; unsetopt auto_remove_slash"; }
