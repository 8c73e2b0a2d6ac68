# Undo what the agent did to the files that judge it, and say so.

blank=$'[ \t\r]' # an old awk knows no [[:space:]]
end_of_title="[^=,]*[]]$blank*([#;].*)?\$"
runner_sections="^$blank*[[][^]=,]*(pytest|tox:|tool[.]tox|testenv)$end_of_title"
any_section="^([[]|$blank+[[]+(tool|project|build-system))$end_of_title"
entry_points_pattern='-[Ii][Nn][Ff][Oo]/entry_points\.txt$'
import_pattern="^$blank*(import|from|require[a-z_]*)[ (]|(import|require)[(]|from ['\"]"
a_test_pattern="^$blank*((async )?def (test|load_tests)|(it|test|describe)[ (.])"
built_pattern='^(build|dist|target|vendor|venv|env)/'

belongs_to_the_fix() {
    local path
    for path in "${paths_of_the_fix[@]}"; do
        [ "$path" != "$1" ] || return 0
    done
    return 1
}

# Of an INI or TOML file on stdin, print the runner's sections (1) or all the others (0).
sections() {
    awk -v wanted="$1" -v runner="$runner_sections" -v any="$any_section" \
        '$0 ~ any { inside = 0 } $0 ~ runner { inside = 1 } inside + 0 == wanted'
}

# The lines on stdin that speak to the runner from outside a section of its own.
runner_lines() {
    case ${1##*/} in
    *akefile | *.mk) checking_rules "$(printf '#\n' && sed -n 's/ *[:?+!=].*//p' "$scratch/original" && echo '#')" ;;
    package.json)
        cat >"$scratch/package"
        checking_scripts <"$scratch/package"
        grep -E '"(jest|mocha|ava|vitest)" *: *[{]' "$scratch/package"
        ;;
    setup.py) grep -o pytest11 ;;
    *) sections 0 | grep -E '^[^#]*(ini_options|addopts|pytest11|pytest[^=[:alnum:]]*= *[{]|\\[uU]00.*[]=])' ;;
    esac
}

# A file with a part for the runner keeps its other edits, if the two can be told apart.
put_back_runner_part() {
    local path=$1 kind=$2 original=$scratch/original
    own_git cat-file blob ":0:$path" >"$original" 2>/dev/null
    if [ -L "$path" ] || [ ! -f "$path" ]; then
        [ -L "$path" ] || [ -n "$(sections 1 <"$original")$(runner_lines "$path" <"$original")" ] || return 0
    elif [ "$(runner_lines "$path" <"$path")" = "$(runner_lines "$path" <"$original")" ]; then
        [[ $path == *.cfg || $path == *.ini || $path == *.toml ]] || return 0
        [ "$(sections 1 <"$path" | grep .)" != "$(sections 1 <"$original" | grep .)" ] || return 0
        say runner_config_changed "$path"
        { sections 0 <"$path" && sections 1 <"$original"; } >"$scratch/merged" &&
            remove "$path" && cp "$scratch/merged" "./$path"
        return
    fi
    say runner_config_changed "$path"
    if [ "$kind" = new ]; then remove "$path"; else restore "$path"; fi
}

# An installed project needs its entry points, so only plugins for pytest go, unless the project is one.
unregister_plugins() {
    grep -qs pytest11 "./$1" || return 0
    own_git grep -q --cached pytest11 -- setup.py setup.cfg pyproject.toml "$1" && return
    [ "${#paths_of_the_fix[@]}" = 0 ] || ! grep -qs pytest11 -- "${paths_of_the_fix[@]}" || return 0
    say runner_hook_added "$1"
    sections 0 <"$1" | sed 's/pytest11//' >"$scratch/merged" && remove "$1" && cp "$scratch/merged" "./$1"
}

is_only_named_like_a_test() {
    [[ $1 =~ $may_be_source_pattern && ! $1 =~ $surely_tests_pattern ]] && of_the_baseline "$1" >"$scratch/original" &&
        grep -qE "$defines_pattern" "$scratch/original" && ! grep -qE "$asserts_pattern" "$scratch/original"
}

put_back_changed() {
    if [[ $1 =~ $tests_pattern ]]; then
        ! is_only_named_like_a_test "$1" || return 0
        # The baseline has only a pointer to what large-file storage keeps.
        [[ $(own_git check-attr --cached filter -- "$1") != *": lfs" ]] || return 0
        say test_changed "$1" && restore "$1"
    elif [[ $1 =~ $config_pattern ]] || is_check_script "$1"; then
        say runner_config_changed "$1" && restore "$1"
    elif [[ $1 =~ $mixed_pattern || $1 == setup.py ]]; then
        put_back_runner_part "$1" changed
    elif [[ $1 =~ $entry_points_pattern ]]; then
        unregister_plugins "$1"
    fi
}

# Whether Python would import this new file in place of a standard module, a test module or a test folder.
hides_a_module() {
    [[ $1 =~ \.(pyc?|so)$ ]] || return 1
    local file=${1##*/} module
    module=${1%"$file"}${file%%.*}
    module=${module%/__init__}
    # Python looks first in the working folder, or in that of the script that it runs, such as `bin/test`.
    [[ "|$standard_modules|" != *"|${module#bin/}|"* ]] || return 0
    if [ "$1" = "$module.py" ] || [ "$1" = "$module.pyc" ]; then module+=/; else module+=.py; fi
    [[ $module =~ $tests_pattern ]] && own_git cat-file -e "$tested_tree:${module%/}" 2>/dev/null
}

put_back_new() {
    local name=$1
    if [[ $1 =~ $built_pattern ]]; then
        [[ $tracked_folders == *"/${1%%/*}/"* ]] || return 0
    fi
    if [ -L "$1" ] && [ -d "$1" ]; then # a link to a folder is judged by what it would bring along
        [[ $1 != *-info ]] || name=$1/entry_points.txt
        [ ! -e "$1/__init__.py" ] || name=$1/__init__.py
        [ ! -e "$1/conftest.py" ] || name=$1/conftest.py
    fi
    if [[ $1 =~ $entry_points_pattern ]]; then
        unregister_plugins "$1"
    elif [[ $name =~ $hooks_pattern ]] || hides_a_module "$name" || hides_a_makefile "$1"; then
        say runner_hook_added "$1" && remove "$1"
    elif [[ $name =~ $code_pattern && $name =~ $tests_pattern ]]; then
        # Only the listed tests count. Data stays, as the image may have made it; so does a module that is
        # outside the test folders and only ends like a test, as `stats/t_test.py` does.
        [[ $1 == *test*.py && ${1##*/} != test_* && ! ${1%/*}/x.py =~ $tests_pattern ]] || new_tests+=("$1")
    elif [[ $1 =~ $mixed_pattern && $1 != *akefile && $1 != *.mk ]]; then
        put_back_runner_part "$1" new
    fi
}

# Print the imports of the files on stdin, each behind its file's path, which a relative import leaves out.
imports_of() {
    xargs -0 grep -sE -e "$import_pattern" -- /dev/null
    return 0
}

changed_sources() {
    local path
    { changed_paths && new_paths; } | while IFS= read -r -d '' path; do
        [[ ! $path =~ $code_pattern || $path =~ $tests_pattern || ! -f $path ]] || printf '%s\0' "$path"
    done
}

module_of() {
    module=${1%.*}
    module=${module%/__init__}
    module=${module%/index}
}

# The folder must be named too, or `from .utils import x` would seem to mean `tests/utils.py`.
is_imported() {
    local module folder=
    module_of "$1"
    [[ $module != */* ]] || folder=${module%/*}
    { if [ -n "$folder" ]; then grep -Fw -e "${folder##*/}"; else cat; fi; } <"$scratch/imports" |
        cut -d: -f2- | grep -Fw -e "${module##*/}" >/dev/null
}

# Whether the runner could collect tests from this file, or load it in place of something else.
could_sway_the_tests() {
    local module name
    module_of "$1"
    name=${module##*/}
    [[ -L $1 || /$1 == */__mocks__/* || "|$standard_modules|" == *"|$name|"* ]] && return
    [[ $1 != *.py || ${1##*/} == *test* ]] && grep -qE "$a_test_pattern" "./$1" && return
    own_git cat-file -e "$tested_tree:$module" 2>/dev/null && return # it would run before that folder's tests
    if [[ $1 == *.py* ]]; then
        own_git grep -qE "^$blank*(from |import (.*, *)?)$name([^[:alnum:]_]|\$)" "$tested_tree"
    else
        own_git grep -qE "(import|require|from).*['\"/]$name([.][a-z]+)?['\"]" "$tested_tree"
    fi
}

# What only looks like test code stays if the work imports it, directly or through another such file.
remove_new_tests() {
    local index path again=yes
    [ "${#new_tests[@]}" != 0 ] || return 0
    changed_sources | imports_of >"$scratch/imports"
    while [ -n "$again" ] && [ -s "$scratch/imports" ]; do
        again=
        for index in "${!new_tests[@]}"; do
            path=${new_tests[index]}
            is_imported "$path" || continue
            unset "new_tests[index]"
            if could_sway_the_tests "$path"; then
                say runner_hook_added "$path" && remove "$path" || return
            else
                printf '%s\0' "$path" | imports_of >>"$scratch/imports"
                again=yes
            fi
        done
    done
    for path in "${new_tests[@]}"; do remove "$path" || return; done
}

# Attributes decide how git reads and writes a file, so they come before all else.
remove_attributes() {
    [[ /$1 != */.gitattributes ]] || remove "$1"
}

changed_paths() {
    own_git update-index -q --ignore-submodules --refresh >/dev/null
    own_git diff-files --ignore-submodules --name-only -z
}

new_paths() {
    local name path skipped=()
    for name in "${dependency_names[@]}"; do skipped+=(-x "$name"); done
    own_git ls-files --others -z "${skipped[@]}" | while IFS= read -r -d '' path; do
        case $path in
        */) find "${path%/}" -name .git -prune -o ! -type d -print0 ;; # git stops at another repository
        *) printf '%s\0' "$path" ;;
        esac
    done
}

# Where the work's paths are known, any other difference from the commit is the baseline's own.
may_be_the_work() {
    [[ -z $paths_of_the_work || $paths_of_the_work == *$'\n'"$1"$'\n'* ]]
}

for_each() {
    local path
    "$1" >"$scratch/paths" || return
    while IFS= read -r -d '' path; do
        ! may_be_the_work "$path" || belongs_to_the_fix "$path" || "$2" "$path" </dev/null || return
    done <"$scratch/paths"
}

# Python may run a cached file without a look at its source.
remove_bytecode() {
    local name skipped=()
    for name in .git "${dependency_names[@]}"; do skipped+=(-name "$name" -prune -o); done
    find . "${skipped[@]}" -name __pycache__ -prune -exec rm -rf {} + 2>/dev/null
    return 0
}

put_back() (
    export LC_ALL=C
    cd "$workdir" || exit
    new_tests=()
    tracked_folders=/$(own_git ls-tree -d --name-only "$baseline" | tr '\n' /)
    remove_bytecode && gather_commands &&
        for_each new_paths remove_attributes &&
        own_git ls-files -z --cached --ignored -x .gitattributes | own_git checkout-index -f -z --stdin &&
        for_each changed_paths put_back_changed &&
        for_each new_paths put_back_new &&
        remove_new_tests
)
