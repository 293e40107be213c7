#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
if [ -d "$here/source" ]; then root=$here; else root=$(dirname "$here"); fi
cd /

# Without Landlock students run as nobody, who must then be able to use this Python.
as_student() { if [ "$(id -u)" = 0 ]; then runuser -u nobody -- "$@"; else "$@"; fi; }
find_python() {
    for python in $(type -ap python3 python3.13 python3.12 python3.11); do
        if as_student "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            return 0
        fi
    done
    return 1
}

export DEBIAN_FRONTEND=noninteractive
if ! find_python; then
    apt-get update
    apt-get install -y python3-venv libseccomp2
fi
if ! find_python; then  # Ubuntu 22.04 comes with 3.10
    apt-get install -y software-properties-common gnupg
    add-apt-repository -y ppa:deadsnakes/ppa
    apt-get install -y python3.12 python3.12-venv
    find_python
fi

"$python" -m venv --clear "$root/venv"
"$root/venv/bin/python" -m pip install --no-cache-dir -r "$root/source/requirements.txt"
packages=$("$root/venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -r "$root/source/library/bellcheck" "$packages/"
"$root/venv/bin/python" -m compileall -q "$packages/bellcheck"

# Of bellcheck, students may read only the part that runs beside their code.
chmod -R go-rwx "$packages/bellcheck"
chmod go+x "$packages/bellcheck" "$packages/bellcheck/oracle"
chmod -R go+rX "$packages/bellcheck/oracle/inside"
