#!/bin/sh
# From a clone to a working /autoresearch. Arguments go to `arstate install`; PYTHON names the interpreter.
set -eu
clone=$(cd "$(dirname "$0")/.." && pwd)
venv=${XDG_DATA_HOME:-$HOME/.local/share}/autoresearch/venv
link=$HOME/.local/bin/arstate
python=$("$clone/scripts/find-python.sh")

fail() {
    echo "install.sh: $*" >&2
    exit 2
}
if [ -e "$link" ] && [ "$(readlink "$link")" != "$venv/bin/arstate" ]; then
    fail "$link was installed some other way. Nothing changed. Run \`arstate install\` with it, or remove it first."
fi

"$python" -m venv "$venv" || fail "cannot make a virtual environment. On Debian or Ubuntu, install python3-venv."
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$clone"
mkdir -p "$HOME/.local/bin"
ln -sf "$venv/bin/arstate" "$link"
echo "installed $link"

add_to() {
    grep -qs '# added by autoresearch$' "$1" && return
    [ -z "$(tail -c 1 "$1" 2>/dev/null)" ] || echo >>"$1"
    # shellcheck disable=SC2016
    echo 'export PATH="$HOME/.local/bin:$PATH" # added by autoresearch' >>"$1"
    echo "put ~/.local/bin on PATH in $1; open a new terminal before you start a host"
}
shell=${SHELL:-/bin/sh}
login=$HOME/.profile
terminal=$login
case ${shell##*/} in
zsh) login=${ZDOTDIR:-$HOME}/.zprofile terminal=${ZDOTDIR:-$HOME}/.zshrc ;;
bash)
    terminal=$HOME/.bashrc
    for file in "$HOME/.bash_login" "$HOME/.bash_profile"; do # bash reads only one of the three
        [ ! -f "$file" ] || login=$file
    done
    ;;
esac
# Codex runs commands in a login shell, which may reset PATH. The other hosts take the terminal's.
"$shell" -lc 'command -v arstate' </dev/null >/dev/null 2>&1 || add_to "$login"
case :$PATH: in
*:"$HOME/.local/bin":*) ;;
*) add_to "$terminal" ;;
esac

PATH=$HOME/.local/bin:$PATH "$link" install "$@"
