#!/usr/bin/env bats
# The manuals and the completion, held to the header and to the command's own help.

load ../helpers

COMPLETION=/usr/share/bash-completion/bash_completion

# assert_documents PAGE [SECTION]: it holds each word of standard input, and there are some.
assert_documents() {
    local text word count=0
    text=$(mandoc -T ascii -O width=1000 "$BUILD_DIR/man/$1" | sed 's/.\x08//g' |
        awk -v section="${2-}" '/^[A-Z]/ { inside = $0 == section } inside || !section')
    while read -r word; do
        grep -qwF -- "$word" <<< "$text" || fail "$1 ${2-} lacks $word" || return
        count=$((count + 1))
    done
    ((count > 0))
}

# completions LINE prints what Tab offers at its end.
completions() {
    bash -c 'source "$1"; source "$2"
        COMP_LINE=$3 COMP_POINT=${#3} COMP_WORDBREAKS=" ="
        read -ra COMP_WORDS <<< "${3//=/ = }"
        [[ $3 != *" " ]] || COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _bind_policy bind-policy 2> /dev/null
        echo "${COMPREPLY[*]}"' bash "$COMPLETION" "$SOURCE_DIR/tools/bind-policy.bash" "$1"
}

setup() {
    need_command mandoc
    need_file "$BUILD_DIR/man/bind-policy.1"
}

@test "the four manuals are clean" {
    run mandoc -T lint "$BUILD_DIR"/man/{bind-policy.1,libbind.3,bind-policy.7,bind_policy.8}
    assert_success
    assert_output ''
}

@test "libbind(3) has every function and constant of the header" {
    grep -oP '\blibbind_\w+(?=\()|\bLIBBIND_\w+(?= =)' "$SOURCE_DIR/include/libbind.h" |
        assert_documents libbind.3 DESCRIPTION
}

@test "bind-policy(7) has every word and value of the policy" {
    # shellcheck source=tools/bind-policy.bash
    source "$SOURCE_DIR/tools/bind-policy.bash"
    _bind_policy_words bind-policy | tr '=' '\n' | grep . | assert_documents bind-policy.7
}

@test "bind-policy(1) has every command, with each of its options" {
    for command in $(bind-policy --help | awk '/^  [a-z]/ { print $1 }'); do
        echo "bind-policy $command" | assert_documents bind-policy.1 SYNOPSIS
        options=$(bind-policy "$command" --help | grep -oP '^ +(-\w, )?\K--(?!help)[\w-]+') || continue
        assert_documents bind-policy.1 "${command^^}" <<< "$options"
    done
}

@test "bash completes commands, options and files" {
    need_file "$COMPLETION"
    cd "$BATS_TEST_TMPDIR"
    touch node.xml
    assert_equal "$(completions 'bind-policy p')" plan
    assert_equal "$(completions 'bind-policy plan --cpu')" '--cpus-per-task --cpus'
    assert_equal "$(completions 'bind-policy exec --l')" --local-rank
    assert_equal "$(completions 'bind-policy plan --topology no')" node.xml
    assert_equal "$(completions 'bind-policy doctor --plugin no')" node.xml
    assert_equal "$(completions 'bind-policy plan -n ')" ''
    assert_equal "$(completions 'bind-policy show ')" ''
    assert_equal "$(completions 'bind-policy exec auto -- mapfil')" mapfile
}

@test "bash completes a policy's words and values" {
    need_file "$COMPLETION"
    assert_equal "$(completions 'bind-policy plan thr')" threads=
    assert_equal "$(completions 'bind-policy plan compact,verb')" compact,verbose
    assert_equal "$(completions 'bind-policy plan mem=i')" interleave
    assert_equal "$(completions 'bind-policy exec smt=1,gpu=s')" split
    assert_equal "$(completions 'bind-policy exec smt=1,verb')" 1,verbose
}
