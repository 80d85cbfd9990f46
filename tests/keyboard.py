"""Types at a shell on a terminal: keyboard.py SETUP SHELL LINE...

Runs SETUP, then types each LINE followed by Tab and Enter.
"""
import os
import pty
import select
import sys

setup, shell, *lines = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    os.execvpe(shell.split()[0], shell.split(), {**os.environ, "TERM": "vt100"})


def enter(keys):
    """Waits until the shell has run the line, and shows what it drew."""
    os.write(terminal, keys.encode() + b"\recho fini''shed\r")
    seen = b""
    while b"finished" not in seen and select.select([terminal], [], [], 30)[0]:
        seen += os.read(terminal, 4096)
    print(seen)
    if b"finished" not in seen:
        sys.exit(f"the shell did not finish {keys!r}")


enter(setup)
for line in lines:
    enter(line + "\t")
os.close(terminal)
os.waitpid(pid, 0)
