# Reads `sonde --help` after a line "@@", and each `sonde COMMAND --help` after a line "@@ COMMAND", into:
#   commands[1..command_count], purpose[COMMAND]
#   usage[COMMAND], about[COMMAND] (the text before the options), closing[COMMAND] (that after them)
#   option_count[COMMAND], and by [COMMAND, i]: long, short, value (its name in capitals, or ""), meaning

function add_option(line,    i, gap, names) {
    i = ++option_count[command]
    sub(/^ +/, "", line)
    gap = match(line, /  +/)
    names = gap ? substr(line, 1, gap - 1) : line
    meaning[command, i] = gap ? substr(line, gap + RLENGTH) : ""
    if (names ~ /^-[^-], /) {
        short[command, i] = substr(names, 1, 2)
        names = substr(names, 5)
    }
    gap = index(names, "=")
    long[command, i] = gap ? substr(names, 1, gap - 1) : names
    value[command, i] = gap ? substr(names, gap + 1) : ""
}

/^@@/ {
    command = $2
    part = "about"
    next
}

command == "" {
    if ($0 ~ /^  [a-z][-a-z0-9]* / && $1 != "sonde") {
        commands[++command_count] = name = $1
        sub(/^ +[^ ]+ +/, "")
        purpose[name] = $0
        if (lists_commands)
            print name
    }
    next
}

$0 == "Usage:" { part = "usage"; next }
/^[A-Z][A-Za-z ]*Options:$/ { part = "options"; next }
part == "usage" && $0 == "" { part = "about"; next }
part == "options" && $0 == "" { part = "closing"; next }

part == "usage" {
    gsub(/^ +| +$/, "")
    usage[command] = usage[command] $0 "\n"
}
part == "options" && /^  -/ { add_option($0) }
part == "options" && !/^  -/ {
    sub(/^ +/, " ")
    meaning[command, option_count[command]] = meaning[command, option_count[command]] $0
}
part == "about" { about[command] = about[command] $0 "\n" }
part == "closing" { closing[command] = closing[command] $0 "\n" }
