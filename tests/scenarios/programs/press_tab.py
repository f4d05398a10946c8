"""Types each LINE and a tab into an interactive SHELL, bash or zsh, and prints what the line has become.

usage: press_tab.py SHELL SETUP LINE...
"""
import os
import pty
import re
import sys

# Ctrl-T shows the line and clears it.
SHELLS = {
    "bash": (["--norc"], r"""bind -x '"\C-t": printf "<%s:%s>\n" line "$READLINE_LINE"; READLINE_LINE='"""),
    "zsh": (["-f"], r"""show() { printf '<%s:%s>\n' line "$BUFFER"; BUFFER=; }; zle -N show; bindkey -e '^T' show"""),
}


def read_until(terminal: int, pattern: str) -> str:
    text = ""
    while True:
        text += os.read(terminal, 4096).decode(errors="replace")
        match = re.search(pattern, text, re.DOTALL)
        if match:
            return match.group(1)


def main(shell: str, setup: str, *lines: str) -> None:
    options, binding = SHELLS[shell]
    child, terminal = pty.fork()
    if child == 0:
        os.execvpe(shell, [shell, *options], {**os.environ, "TERM": "dumb", "HISTFILE": "", "INPUTRC": "/dev/null"})
    os.write(terminal, f"{binding}; {setup}; PS1=rea'dy> '\n".encode())
    read_until(terminal, "(ready>)")
    for line in lines:
        os.write(terminal, f"{line}\t\x14".encode())
        print(read_until(terminal, r"<line:([^>]*)>" + (".*ready>" if shell == "bash" else "")).rstrip())
    os.close(terminal)
    os.waitpid(child, 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
