# Sourced by the other scripts: makes .venv and installs the pinned packages into it.

fail() {
    echo "$*" >&2
    exit 2
}

find_python() {
    for candidate in "${PYTHON:-python3}" python3.13 python3.12 python3.11 python3.14 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "kwscope needs Python 3.11 or later. Install it (python.org, or 'apt install python3'), or set PYTHON to its path."
}

# prepare_environment NAME [EXTRAS]: installs once for each NAME, and again when the pins or the folder change.
prepare_environment() {
    venv="$root/.venv"
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python) || exit 2
        echo "Making a virtual environment in .venv" >&2
        "$python" -m venv --clear "$venv" ||
            fail "Could not make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv"
    fi
    stamp="$venv/installed-$1"
    wanted=$({ echo "$root"; cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing packages (once; this takes a minute or more)" >&2
        (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
            --prefer-binary --constraint constraints.txt --editable ".${2:-}" >&2) ||
            fail "The installation failed; see pip's message above. Check the network, then run this again."
        echo "$wanted" >"$stamp"
    fi
}
