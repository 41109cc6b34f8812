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

# Runs a command, showing its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo --preserve-env=CI,http_proxy "$@"
    fi
}

# Runs a command as PID 1 of new PID and mount namespaces, whose processes all end with it. An
# ordinary user is not mapped to root: slurmstepd as root calls setgroups(), which would fail.
UNSHARE=(unshare --pid --mount-proc --kill-child)
((EUID == 0)) || UNSHARE+=(--user --map-current-user --keep-caps)

# Replaces this shell with a command that has none of the capabilities gained through UNSHARE.
become() {
    if ((EUID == 0)); then
        exec "$@"
    fi
    exec setpriv --inh-caps=-all --ambient-caps=-all "$@"
}
