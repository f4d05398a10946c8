# shellcheck shell=bash
# Completion of sonde for bash. It works without the package bash-completion, and with it completes measured commands too.

# Sets `subcommands`, and for `command` what its `operand` is and what each of its `options` takes.
_sonde_tables() {
    subcommands=()
    # @TABLES@
}

# _sonde_offer KIND WORD
_sonde_offer() {
    case $1 in
    choice*) mapfile -t COMPREPLY < <(compgen -W "${1#choice}" -- "$2") ;;
    folder) compopt -o dirnames 2>/dev/null ;;
    file) compopt -o default 2>/dev/null ;;
    esac
    return 0
}

# _sonde_command INDEX: the measured command begins at that word.
_sonde_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    else
        compopt -o default 2>/dev/null
        if ((COMP_CWORD == $1)); then
            compopt -o filenames 2>/dev/null
            mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
        fi
    fi
}

_sonde() {
    local command=${COMP_WORDS[1]} operand=none subcommands=() current=${2-} awaited=none i word
    local -A options=()
    _sonde_tables
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _sonde_offer "choice ${subcommands[*]} help --help --version" "$current"
        return
    fi

    # Readline splits a word at = : and @. Such pieces belong to the word before.
    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [=:@] || ${COMP_WORDS[i - 1]} == [=:@] && $awaited == none ]]; then
            continue
        elif [[ $awaited != none ]]; then
            awaited=none
        elif [[ $word == -- ]]; then
            _sonde_command $((i + 1))
            return
        elif [[ $word == -* ]]; then
            awaited=${options[$word]-none}
        elif [[ $operand == command ]]; then
            _sonde_command "$i"
            return
        fi
    done

    if [[ $awaited != none ]]; then
        _sonde_offer "$awaited" "$current"
    elif [[ $current == -* || $operand == none || $operand == command && -z $current ]]; then
        _sonde_offer "choice ${!options[*]}" "$current"
    elif [[ $operand == command ]]; then
        _sonde_command "$COMP_CWORD"
    else
        _sonde_offer "$operand" "$current"
    fi
}

complete -F _sonde sonde
