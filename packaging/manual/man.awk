# After help.awk: writes sonde.1 and a page for each command into $SONDE_PAGES.

function replace(text, old, new,    at, result) {
    while ((at = index(text, old)) > 0) {
        result = result substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return result text
}

# As roff must have it, for it to be pasted into a shell.
function escape(text) {
    text = replace(replace(text, "\\", "\\e"), "-", "\\-")
    text = replace(replace(text, "'", "\\(aq"), "`", "\\(ga")
    text = replace(replace(text, "~", "\\(ti"), "^", "\\(ha")
    return (text ~ /^\./ ? "\\&" : "") replace(text, "µ", "\\(mc")
}

# What --help puts in backquotes is bold.
function prose(text,    count, pieces, i, result) {
    count = split(text, pieces, "`")
    for (i = 1; i <= count; i++)
        result = result (i % 2 ? escape(pieces[i]) : "\\fB" escape(pieces[i]) "\\fR")
    return result
}

function put(text) {
    print text > page
}

function begin_page(name, summary) {
    page = ENVIRON["SONDE_PAGES"] "/" name ".1"
    put(".TH " toupper(name) " 1 " ENVIRON["SONDE_DATE"] " \"" ENVIRON["SONDE_VERSION"] "\" \"sonde manual\"")
    put(".nh\n.ad l\n.SH NAME\n" name " \\- " escape(summary))
}

# Indented lines are kept as they are. SECTION is begun at the first line, and EXAMPLES at its heading.
function put_text(text, section,    count, lines, i, is_literal, wants_literal, is_parted) {
    count = split(text, lines, "\n")
    for (i = 1; i <= count; i++) {
        wants_literal = lines[i] ~ /^  /
        if (is_literal && !wants_literal)
            put(".EE\n.RE")
        if (lines[i] ~ /^Examples?:$/)
            section = "EXAMPLES"
        else if (lines[i] == "")
            is_parted = 1
        else {
            if (section != "")
                put(".SH " section)
            else if (is_parted || wants_literal != is_literal)
                put(".PP")
            if (wants_literal && !is_literal)
                put(".RS 2\n.EX")
            put(wants_literal ? escape(substr(lines[i], 3)) : prose(lines[i]))
            section = ""
            is_parted = 0
        }
        is_literal = wants_literal
    }
}

function put_option(command, i) {
    put(".TP\n" (short[command, i] != "" ? "\\fB" escape(short[command, i]) "\\fR, " : "") \
        "\\fB" escape(long[command, i]) "\\fR" (value[command, i] != "" ? " \\fI" escape(value[command, i]) "\\fR" : ""))
    put(prose(meaning[command, i]))
}

function write_command(command,    count, lines, i) {
    begin_page("sonde-" command, purpose[command])
    put(".SH SYNOPSIS")
    count = split(usage[command], lines, "\n")
    for (i = 1; i < count; i++)
        put((i > 1 ? ".br\n" : "") replace(escape(lines[i]), "sonde " escape(command), "\\fBsonde " escape(command) "\\fR"))
    put_text(about[command], "DESCRIPTION")
    if (option_count[command] > 0)
        put(".SH OPTIONS")
    # --help comes first in what was read, and last here.
    for (i = 1; i <= option_count[command]; i++)
        put_option(command, i % option_count[command] + 1)
    put_text(closing[command], "NOTES")
    put(".SH SEE ALSO\n.BR sonde (1),\nfor quantities, exit statuses, the environment and where the full manual is.")
    close(page)
}

function write_overview(    line, i) {
    begin_page("sonde", "profile unmodified parallel programs")
    while ((getline line < ENVIRON["SONDE_SECTIONS"]) > 0) {
        if (line != "@COMMANDS@")
            put(line)
        else
            for (i = 1; i <= command_count; i++)
                put(".TP\n.BR sonde\\-" escape(commands[i]) " (1)\n" prose(purpose[commands[i]]))
    }
    close(page)
}

END {
    for (c = 1; c <= command_count; c++) {
        if (usage[commands[c]] == "") {
            print "man.awk: `sonde " commands[c] " --help` has no \"Usage:\" as GOption prints it" > "/dev/stderr"
            exit 1
        }
        write_command(commands[c])
    }
    write_overview()
}
