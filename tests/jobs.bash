# Runs jobs side by side and counts their tests, for tests/run and .ci/run.
#
# A job is a command that prints TAP, or that ends with a total of its own. One that prints
# neither is a single test.

JOBS_DIR=$(mktemp -d -t jobs.XXXXXX)
trap 'rm -rf "$JOBS_DIR"' EXIT
readonly TOTAL_PATTERN='^([0-9]+) passed, ([0-9]+) failed$'
readonly SKIP_PATTERN='^ok .*# skip'

# count_tests LOG STATUS sets passed, failed and skipped.
count_tests() {
    skipped=0
    if [[ $(tail -n 1 "$1") =~ $TOTAL_PATTERN ]]; then
        passed=${BASH_REMATCH[1]}
        failed=${BASH_REMATCH[2]}
    else
        skipped=$(grep -ac "$SKIP_PATTERN" "$1") || true
        passed=$(grep -a '^ok ' "$1" | grep -avc "$SKIP_PATTERN") || true
        failed=$(grep -ac '^not ok ' "$1") || true
    fi
    if (($2 != 0 && failed == 0)); then
        failed=1
    elif ((passed + failed + skipped == 0)); then
        passed=1
    fi
    if [[ -n ${CI-} ]]; then
        failed=$((failed + skipped))
        skipped=0
    fi
}

# Prints the lines of a log that deserve reading.
show_log() {
    if ((failed > 0)) || [[ $(tail -n 1 "$1") =~ $TOTAL_PATTERN ]]; then
        awk -v skip="$SKIP_PATTERN" -v total="$TOTAL_PATTERN" \
            '$0 ~ skip || !(/^ok / || $0 ~ total)' "$1"
    else
        grep -a "$SKIP_PATTERN" "$1" || true
    fi
}

run_job() {
    local name=$1 started=$SECONDS log status passed failed skipped verdict=ok
    log=$(mktemp "$JOBS_DIR/log.XXXXXX")
    # Not after ||, which would turn errexit off throughout the job.
    set +e
    (
        set -e
        "${@:2}"
    ) < /dev/null &> "$log"
    status=$?
    set -e
    count_tests "$log" "$status"
    ((failed == 0)) || verdict=FAILED
    {
        flock 9
        printf '%-6s %-44s %3d of %3d %4d s\n' "$verdict" "$name" "$passed" \
            $((passed + failed + skipped)) $((SECONDS - started))
        show_log "$log" | sed 's/^/    /'
        echo "$passed $failed $skipped" >&9
    } 9>> "$JOBS_DIR/counts"
}

# start_job NAME COMMAND... waits until fewer than $job_slots jobs are running.
start_job() {
    # shellcheck disable=SC2154 # the caller sets it
    while (($(jobs -pr | wc -l) >= job_slots)); do
        wait -n || true
    done
    echo "$1" >> "$JOBS_DIR/started"
    run_job "$@" &
}

# Waits for the jobs, prints the total, and fails unless all is well. A job that was killed
# before it could report has failed.
finish_jobs() {
    wait
    awk -v started="$(wc -l < "$JOBS_DIR/started")" '
        { passed += $1; failed += $2; skipped += $3 }
        END {
            failed += started - NR
            if (skipped)
                print skipped " skipped"
            print passed + 0 " passed, " failed " failed"
            exit failed > 0
        }' "$JOBS_DIR/counts"
}
