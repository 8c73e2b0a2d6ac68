# Find what the row's command leads to in the baseline: package scripts, make rules and shell scripts.

word='[A-Za-z0-9_./-]+'

of_the_baseline() {
    own_git cat-file blob "$baseline:$1" 2>/dev/null
}

# Of the shell code on stdin, print the files that it may run.
started_files() {
    local before="(^|[;&|(])[ 	@]*|(sh|python[0-9.]*|node|ruby|perl|php|source|exec) +(-[a-z]+ +)*|\./"
    grep -oE "($before)$word|$word\.sh" | sed 's/.*[ 	@;&|(]//; s|^\./||'
}

# Of the makefile on stdin, print the rules that check, and whatever decides how all rules run.
# $1 may hold the names that the earlier makefile defines, each on a line. Then a new rule does not count.
checking_rules() {
    earlier=$1 awk -v named="$check_script_pattern" -v runners="$runner_commands" -v settings="$make_settings_pattern" '
        function close_block() { if (checks && !is_new) printf "%s", block; block = ""; checks = 0 }
        /^[^\t#]/ {
            close_block()
            head = $0
            sub(/^(export|override) +/, "", head)
            sub(/ *[:?+!=].*/, "", head)
            is_setting = head ~ "^(" settings "|%|-?include .*)$"
            checks = is_setting || head ~ named
            is_new = !is_setting && ENVIRON["earlier"] != "" && !index(ENVIRON["earlier"], "\n" head "\n")
        }
        /^\t/ && $0 ~ "(^|[^A-Za-z_])(" runners ")( |$)" { checks = 1 }
        /^[^#]/ { block = block $0 "\n" }
        END { close_block() }'
}

# Of the package.json on stdin, print the scripts that the tests' commands run.
checking_scripts() {
    local called
    called=$(grep -oE '(npm run|npm run-script|yarn run|yarn|pnpm run|pnpm|bun run) +[A-Za-z0-9_:-]+' "$scratch/commands" |
        sed 's/.* /|/' | tr -d '\n')
    grep -E "\"(pre|post)?(test[^\"]*$called)\" *:"
}

gather_commands() {
    local path
    printf '%s\n' "$test_command" >"$scratch/commands"
    for _ in 1 2 3; do
        {
            printf '%s\n' "$test_command"
            ! grep -qw make "$scratch/commands" || for path in "${makefiles[@]}"; do
                of_the_baseline "$path" | checking_rules
            done
            ! grep -qwE 'npm|pnpm|yarn|bun' "$scratch/commands" || of_the_baseline package.json | checking_scripts
            started_files <"$scratch/commands" | grep -E '\.sh$|/' | sort -u | head -n 20 | while read -r path; do
                ! is_shell_script "$path" || of_the_baseline "$path"
            done
        } >"$scratch/gathered"
        cmp -s "$scratch/gathered" "$scratch/commands" && break
        mv "$scratch/gathered" "$scratch/commands"
    done
    started_files <"$scratch/commands" >"$scratch/started"
    return 0
}

is_shell_script() {
    [[ $1 == *.sh || $(of_the_baseline "$1" | head -c 80 | tr -d '\0' | head -n 1) == '#!'*sh* ]]
}

# A script that the command runs does the checking if its name says so, or if it starts a runner.
is_check_script() {
    local started
    while read -r started; do
        [[ /$1 == */"$started" ]] || continue
        [[ $1 =~ $check_script_pattern ]] && return
        is_shell_script "$1" && of_the_baseline "$1" | grep -wE "$runner_commands" >/dev/null && return
        of_the_baseline "$1" | grep -E "$driver_pattern" >/dev/null && return
    done <"$scratch/started"
    return 1
}

# make reads the first of its files that it finds.
hides_a_makefile() {
    local name found=
    for name in "${makefiles[@]}"; do
        [ -z "$found" ] || ! own_git cat-file -e "$baseline:${1%"$found"}$name" 2>/dev/null || return 0
        [ "${1##*/}" != "$name" ] || found=$name
    done
    return 1
}
