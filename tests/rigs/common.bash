# What every rig needs.
# shellcheck disable=SC2034 # the scripts that source this file use its variables

RIGS_DIR=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
CACHE_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/libbind
PATH=$PATH:/usr/sbin:/sbin

# Like env(1), a rig that fails exits with 125, apart from the statuses of the command it runs.
die() {
    echo "${0##*/}: $*" >&2
    exit 125
}

# Prints the comment at the head of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
    exit 125
}

# Prints each argument on a line, and nothing for none.
lines() {
    if (($# > 0)); then
        printf '%s\n' "$@"
    fi
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo --preserve-env=CI,http_proxy "$@"
    fi
}
