# Bash completion for bind-policy(1). Commands and options come from the program's own help.
# shellcheck disable=SC2034 # _init_completion sets split

# Prints each word of a policy, with each of its fixed values. In the table, only those lines hold
# no space.
_bind_policy_words() {
    "$1" plan help 2> /dev/null | awk -F = '/^[a-z][^ ]*$/ {
        key = NF > 1 ? $1 "=" : ""
        sub(/\[.*/, "", $NF)
        for (i = split($NF, values, "|"); i > 0; i--)
            print key (values[i] ~ /^[a-z]/ ? values[i] : "")
    }'
}

_bind_policy_policy() {
    local word=${cur##*,} before
    before=${cur%"$word"}
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$(_bind_policy_words "$1")" -- "$word")
    # Readline replaces only what follows the last '='.
    if [[ $cur == *=* && $COMP_WORDBREAKS == *=* ]]; then
        COMPREPLY=("${COMPREPLY[@]#"${cur%=*}="}")
    fi
    compopt -o nospace 2> /dev/null
}

_bind_policy() {
    local cur prev words cword split help i
    _init_completion -s -n : || return

    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${words[1]} == exec && ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    if ((cword == 1)); then
        help=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
        mapfile -t COMPREPLY < <(compgen -W "$help --help --version" -- "$cur")
        return
    fi

    help=$("$1" "${words[1]}" --help 2> /dev/null)
    case $prev in
    --topology | --svg | --plugin | --plugstack) _filedir ;;
    --state) _filedir -d ;;
    *)
        if [[ $prev == -* && $help =~ \ "$prev"(,\ --[a-z-]+)?\ [A-Z] ]]; then
            return
        elif [[ $cur == -* ]]; then
            help=$(grep -E '^ +-' <<< "$help" | grep -oE -- '--[a-z][a-z-]*')
            mapfile -t COMPREPLY < <(compgen -W "$help" -- "$cur")
        elif [[ $help == *'[POLICY]'* ]]; then
            _bind_policy_policy "$1"
        elif [[ $help == *'[FILE...]'* ]]; then
            _filedir
        elif [[ $help == *'PID...'* ]]; then
            mapfile -t COMPREPLY < <(compgen -W "$(ps -x -o pid=)" -- "$cur")
        fi
        ;;
    esac
}

complete -F _bind_policy bind-policy
