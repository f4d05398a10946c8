# After help.awk: prints $SONDE_TEMPLATE, with the tables for `shell` in the place of its line "# @TABLES@".

function quote(text) {
    gsub(/'/, "'\"'\"'", text)
    return "'" text "'"
}

# The words of a meaning such as "otf2, perfetto or folded" or "How it is spent: fair (default) or threshold".
function choices_in(text,    count, clauses, i) {
    gsub(/ \([^)]*\)/, "", text)
    count = split(text, clauses, /[:;] /)
    for (i = 1; i <= count; i++)
        if (clauses[i] ~ /^[a-z0-9]+(, [a-z0-9]+)*,? or [a-z0-9]+$/) {
            gsub(/,? or |, /, " ", clauses[i])
            return clauses[i]
        }
    return ""
}

# What an option takes: "none", "text", "file", "folder", or "choice" and its words.
function kind_of(command, i,    name, choices) {
    name = value[command, i]
    if (name == "")
        return "none"
    if (name ~ /^(PATTERN|LIBRARY)/)
        return "choice " ENVIRON["SONDE_GROUPS"]
    if (name ~ /^(RUN|DIR|FOLDER)([^A-Z]|$)/)
        return "folder"
    if (name ~ /FILE|PATH/)
        return "file"
    choices = choices_in(meaning[command, i])
    return choices != "" ? "choice " choices : "text"
}

# What follows the options: "none", "command", "folder" or "file"; or "choice" and words such as those of "on|off".
function operand_of(command,    text) {
    text = usage[command]
    sub("sonde " command " *", "", text)
    sub(/\[OPTION\.\.\.\] */, "", text)
    if (text ~ /^-- /)
        return "command"
    if (text ~ /^(\[|\()?[a-z]+( ?\| ?[a-z]+)+/) {
        gsub(/[^a-z]+/, " ", text)
        return "choice " text
    }
    if (text ~ /^\[?(RUN|DIR|FOLDER)(\.\.\.)?\]?\n$/)
        return "folder"
    return text == "\n" ? "none" : "file"
}

function bash_table(command,    i) {
    print "    " command ")\n        operand=" quote(operand_of(command)) "\n        options=("
    for (i = 1; i <= option_count[command]; i++) {
        print "            [" long[command, i] "]=" quote(kind_of(command, i))
        if (short[command, i] != "")
            print "            [" short[command, i] "]=" quote(kind_of(command, i))
    }
    print "        ) ;;"
}

function zsh_escape(text) {
    gsub(/\[|\]|:|\\/, "\\\\&", text)
    return text
}

function zsh_action(kind) {
    if (kind ~ /^choice /)
        return "(" substr(kind, 8) ")"
    return kind == "none" ? "" : kind == "file" ? "_files" : kind == "folder" ? "_files -/" : " "
}

function zsh_table(command,    i, kind, rest) {
    print "    " command ")\n        operand=" quote(zsh_action(operand_of(command))) "\n        specs=("
    for (i = 1; i <= option_count[command]; i++) {
        kind = kind_of(command, i)
        rest = "[" zsh_escape(meaning[command, i]) "]"
        if (kind != "none")
            rest = rest ":" zsh_escape(value[command, i]) ":" zsh_action(kind)
        print "            " quote("*" long[command, i] (kind != "none" ? "=" : "") rest)
        if (short[command, i] != "")
            print "            " quote("*" short[command, i] rest)
    }
    print "        )" (operand_of(command) == "command" ? "\n        takes_command=1" : "") " ;;"
}

function print_tables(    c) {
    print "    subcommands+=("
    for (c = 1; c <= command_count; c++)
        print "        " quote(commands[c] (shell == "zsh" ? ":" purpose[commands[c]] : ""))
    print "    )\n    case $command in"
    for (c = 1; c <= command_count; c++) {
        if (shell == "zsh")
            zsh_table(commands[c])
        else
            bash_table(commands[c])
    }
    print "    esac"
}

END {
    while ((getline line < ENVIRON["SONDE_TEMPLATE"]) > 0) {
        if (line ~ /^ *# @TABLES@$/)
            print_tables()
        else
            print line
    }
}
