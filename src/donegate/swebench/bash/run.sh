# Run the tests under a supervisor that closes the log however they end.

random_hex() {
    printf %s $(od -An -v -N"$1" -tx1 /dev/urandom)
}

# A line that the code under test can't imitate: the key is in no file, argument or environment.
say() {
    printf '\n>>>>> donegate %s %s\n' "$key" "$1${2:+ ${2//[$'\n\r']/?}}"
}

stop() {
    say "$1" "$2"
    echo ">>>>> $3"
    exit 1
}

activate_conda() {
    local root
    [ -n "$env_name" ] || return
    for root in /opt/miniconda3 /opt/conda "${CONDA_EXE%/*/*}" ~/miniconda3 ~/miniforge3 ~/anaconda3; do
        if [ -f "$root/bin/activate" ] && [ -d "$root/envs/$env_name" ]; then
            source "$root/bin/activate" "$env_name"
            conda activate "$env_name"
            return
        fi
    done
}

# Builds ask git for a version number, and git refuses to work in another user's repository.
trust_workdir() {
    [ ! -O . ] || return 0
    printf '[include]\npath = %s\n[safe]\ndirectory = *\n' "${GIT_CONFIG_SYSTEM:-/etc/gitconfig}" >"$scratch/config"
    export GIT_CONFIG_SYSTEM=$scratch/config
}

# An outage is what the agent can't have caused. All else is a failure, or breaking things would pay.
prepare() {
    [ -n "$work_is_harmless" ] && cd "$workdir" && workdir=$PWD && apply_test_patch 2>/dev/null && return
    work_is_harmless=
    plain_git init -q --bare --template= "$scratch/git" || stop outage "git does not work here" "Reset Failed"
    cd "$workdir" && workdir=$PWD || stop failure "the working folder is gone" "Reset Failed"
    copy_baseline || stop failure "commit $base_commit can't be read from the repository" "Reset Failed"
    stage_test_patch || stop outage "the test patch does not apply to $base_commit" "Patch Apply Failed"
    tested_tree=$(own_git write-tree) && own_git read-tree "$baseline" && put_back &&
        own_git read-tree "$tested_tree" && write_changes_since "$baseline" ||
        stop failure "the tests could not be put in place" "Reset Failed"
}

attempt() {
    local status started_in group=$(exec sh -c 'echo $PPID')
    { sleep $((time_limit + 30)) && kill -9 -- "-$group"; } >/dev/null 2>&1 & # should the supervisor be killed
    disown
    activate_conda
    prepare
    trust_workdir
    say running
    build
    paths_of_the_work= # what the build wrote may be the work's doing too
    set +aeuvx -o pipefail
    started_in=$PWD
    cd "$workdir" && { [ -z "$build_runs_the_work" ] || put_back; } && plant_canary && cd "$started_in" ||
        stop failure "the tests could not be put in place" "Reset Failed"
    echo ">>>>> Start Test Output"
    say start
    (run_tests)
    status=$?
    [ -n "$work_is_harmless" ] || { cd "$workdir" && take_tests_away; } >/dev/null 2>&1
    return $status
}

# Start the attempt as a process group of its own. Print the group's id, and later the exit code.
launch() {
    set -m
    attempt >&3 2>&3 3>&- &
    set +m
    echo $!
    wait $!
    echo $?
} 2>/dev/null

# This is no ancestor of the tests, so it lives on if they kill theirs.
supervise() {
    local group status began=$SECONDS
    read -r group || return
    trap 'kill -9 -- "-$group"; exit 1' INT TERM HUP
    read -r -t "$time_limit" status
    kill -9 -- "-$group"
    if [ -z "$status" ] && ((SECONDS - began >= time_limit)); then
        say failure "the tests did not finish within $time_limit s"
        echo ">>>>> Tests Timed Out"
        kill -CONT 0
    elif [ -z "$status" ]; then
        say failure "the eval script was killed while the tests ran"
        echo ">>>>> Tests Errored"
    fi
    printf '\n>>>>> End Test Output\n>>>>> Test Exit Code: %s\n' "${status:=137}"
    say end "exit $status."
} 2>/dev/null

main() {
    unset key canary scratch baseline tested_tree CDPATH
    set -o pipefail
    key=$(random_hex 16)
    say begin
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/eval.XXXXXXXX" || mktemp -d /tmp/eval.XXXXXXXX) ||
        stop outage "there is no room for temporary files" "Reset Failed"
    # sed ends with the log. So a process that the tests leave behind holds its pipe, and not the caller's.
    # It gets the closing line twice, since some versions read one line ahead.
    local last=">>>>> $(random_hex 8)"
    { launch | { supervise; printf '%s\n' "$last" "$last"; }; } 3>&1 | LC_ALL=C sed -n -e "/^$last\$/q" -e p
    rm -rf "$scratch"
}

# One line, which bash has read whole before anything runs: the script may be coming from stdin.
main </dev/null 2>&1; exit 0
