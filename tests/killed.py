"""`python killed.py N ARGS...` is `arstate ARGS...`, but dies by SIGKILL just before its Nth effect on the world."""

import os
import signal
import sys

sys.dont_write_bytecode = True
from arstate.cli import main  # noqa: E402

left = int(sys.argv.pop(1))


def step():
    global left
    left -= 1
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def audit(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and args[0] != os.devnull
    if (writes and isinstance(args[0], str)) or event in ("os.rename", "os.remove", "subprocess.Popen"):
        step()


def stepped(call):
    return lambda *args: (step(), call(*args))[1]


os.fsync, os.wait4 = stepped(os.fsync), stepped(os.wait4)
sys.addaudithook(audit)
sys.exit(main())
