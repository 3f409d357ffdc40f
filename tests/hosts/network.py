"""A network namespace with nothing but loopback. The tests stay outside it, and are handed sockets from within."""

import os
import socket
import subprocess
import sys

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
        assert os.readlink(f"/proc/{self.doorman.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self.enter = ["nsenter", f"--net=/proc/{self.doorman.pid}/ns/net"]

    def socket(self):
        self.door.sendall(b".")
        fds = socket.recv_fds(self.door, 1, 1)[1]
        assert fds, "`unshare -n` failed: the host tests need root or CAP_SYS_ADMIN"
        return socket.socket(fileno=fds[0])

    def close(self):
        self.door.close()
        self.doorman.wait()
