"""A network namespace with nothing but loopback. The tests stay outside it, and are handed sockets from within."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin"
DOORMAN = """
import socket, subprocess
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
door = socket.socket(fileno=0)
while door.recv(1):
    with socket.socket() as fresh:
        socket.send_fds(door, [b"."], [fresh.fileno()])
"""


class Network:
    def __init__(self):
        self.door, theirs = socket.socketpair()
        with theirs:
            argv = ["unshare", "-n", sys.executable, "-c", DOORMAN]
            self.doorman = subprocess.Popen(argv, stdin=theirs, env={"PATH": PATH})
        self.socket().close()
        self.name = os.readlink(f"/proc/{self.doorman.pid}/ns/net")
        assert self.name != os.readlink("/proc/self/ns/net")
        self.enter = ["nsenter", f"--net=/proc/{self.doorman.pid}/ns/net"]

    def socket(self):
        self.door.sendall(b".")
        fds = socket.recv_fds(self.door, 1, 1)[1]
        assert fds, "`unshare -n` failed: the host tests need root or CAP_SYS_ADMIN"
        return socket.socket(fileno=fds[0])

    def processes(self):
        """Command lines by id. Only what a test started can be in this namespace."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(entry / "ns/net") == self.name and int(entry.name) != self.doorman.pid:
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return found

    def close(self):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.door.close()
        self.doorman.wait()
