#compdef sonde
# Completion of sonde for zsh.

# Sets `subcommands`, and for `command` the `specs` of its options, its `operand` and whether it `takes_command`.
_sonde_tables() {
    # @TABLES@
}

_sonde() {
    local command=$words[2] operand= takes_command=0 dashes=${words[(i)--]}
    local -a subcommands specs
    _sonde_tables
    if ((CURRENT == 2)) || [[ $command == help ]]; then
        _describe command subcommands
    elif ((dashes < CURRENT)); then
        shift $dashes words
        ((CURRENT -= dashes))
        _normal
    else
        shift words
        ((CURRENT--))
        if ((takes_command)); then
            _arguments -A '-*' : $specs '(-)1:command:_command_names -e' '*:argument:_files'
        else
            _arguments : $specs ${operand:+"*:operand:$operand"}
        fi
    fi
}

_sonde "$@"
