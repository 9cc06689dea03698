# shellcheck shell=bash
# What the other scripts share: a place for downloads, and the means to install what is missing.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
cache=${DWINDEX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dwindex-downloads}
export DEBUGINFOD_URLS=
# The suffix of the LLVM packages that judge .debug_names. Debian 12's plain lldb predates most of it.
# shellcheck disable=SC2034
llvm=${DWINDEX_LLVM--22}

have() { command -v "$1" >/dev/null; }

# Says what is left out. CI leaves nothing out.
leave_out() {
    echo "note: leaving out $*" >&2
    [ -z "${CI:-}" ] || exit 1
}

# Installs those of the Debian packages that are missing.
install_packages() {
    local package missing=() sudo=()
    have apt-get || { echo "note: not a Debian system; the tests name any tool that they lack" >&2; return; }
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    echo "installing ${missing[*]}" >&2
    if ! "${sudo[@]}" apt-get update -qq ||
        ! "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null; then
        leave_out "what needs ${missing[*]}, which could not be installed"
    fi
}

# Prints the path of conda-forge's gdb of this version, and installs it first if need be.
conda_gdb() {
    local prefix=$cache/gdb-$1
    if [ ! -x "$prefix/bin/gdb" ]; then
        have micromamba || return 1
        echo "installing gdb $1" >&2
        micromamba create -q -y -p "$prefix" -c conda-forge "gdb=$1" >&2 || return 1
    fi
    echo "$prefix/bin/gdb"
}
