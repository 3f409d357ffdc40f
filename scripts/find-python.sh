#!/bin/sh
# Print the path of a Python 3.10 or later: $PYTHON, or else the first that is found. A Mac's own python3 is 3.9.
set -u
usable() {
    "$1" -c 'import sys; sys.exit(1) if sys.version_info < (3, 10) else print(sys.executable)' 2>/dev/null
}

if [ -n "${PYTHON:-}" ]; then
    usable "$PYTHON" && exit
    echo "$PYTHON is not Python 3.10 or later. Nothing changed. Set PYTHON to one that is." >&2
    exit 2
fi
# Homebrew's folders are not on PATH in every shell.
for folder in "" /opt/homebrew/bin/ /usr/local/bin/; do
    for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python3.10; do
        usable "$folder$name" && exit
    done
done
usable "$(uv python find --system '>=3.10' 2>/dev/null)" && exit
echo "There is no Python 3.10 or later here. Nothing changed." >&2
echo "Install one, with \`brew install python\` or \`uv python install\`, or name one in PYTHON." >&2
exit 2
