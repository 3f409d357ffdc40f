"""Runs `arstate` for the tests: each call in a process of its own, forked from this one, which has the imports done."""

import json
import os
import pkgutil
import sys
import traceback
from importlib import import_module

import filelock  # noqa: F401
import jsonschema  # noqa: F401

import arstate.cli

for module in pkgutil.iter_modules(arstate.cli.__path__, "arstate.cli."):
    import_module(module.name)

while request := os.read(0, 4096):
    folder = os.fsdecode(request)
    if not (pid := os.fork()):
        with open(f"{folder}/call") as file:
            cwd, args, env = json.load(file)
        for fd, name in enumerate(("stdin", "stdout", "stderr")):
            os.dup2(os.open(f"{folder}/{name}", os.O_RDWR | os.O_APPEND | os.O_CREAT), fd)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = ["arstate", *args]
        try:
            code = arstate.cli.main()
        except SystemExit as stop:
            code = stop.code or 0
        except BaseException:
            traceback.print_exc()
            code = 1
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
