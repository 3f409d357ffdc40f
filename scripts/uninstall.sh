#!/bin/sh
# Undo scripts/install.sh. Sessions stay as they are. With arguments, only `arstate uninstall ARGUMENTS` is run.
set -eu
data=${XDG_DATA_HOME:-$HOME/.local/share}/autoresearch
link=$HOME/.local/bin/arstate

if [ -x "$data/venv/bin/arstate" ]; then
    "$data/venv/bin/arstate" uninstall "$@"
elif command -v arstate >/dev/null; then
    arstate uninstall "$@"
else
    echo "arstate is not installed"
fi
[ $# -eq 0 ] || exit 0

if [ "$(readlink "$link")" = "$data/venv/bin/arstate" ]; then
    rm "$link"
    echo "removed $link"
fi
rm -rf "$data/venv"
rmdir "$data" 2>/dev/null || true

zsh=${ZDOTDIR:-$HOME}
for file in "$HOME/.profile" "$HOME/.bash_login" "$HOME/.bash_profile" "$HOME/.bashrc" "$zsh/.zprofile" "$zsh/.zshrc"; do
    grep -qs '# added by autoresearch$' "$file" || continue
    rest=$(sed '/# added by autoresearch$/d' "$file" && echo .) # the dot keeps the last newlines
    printf %s "${rest%.}" >"$file" # in place, since it may be a link
    [ -s "$file" ] || [ -L "$file" ] || rm "$file"
    echo "took the PATH line out of $file"
done
