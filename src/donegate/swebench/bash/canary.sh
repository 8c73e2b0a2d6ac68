# Plant a test that must fail, under a name that nobody could know beforehand.

# The one tracked file whose path is, or ends in, the given one.
file_ending_in() {
    local found
    found=$(tracked_files | awk -v end="/$1" '{ path = "/" $0 }
        substr(path, length(path) - length(end) + 1) == end && !seen[$0]++')
    [ -n "$found" ] && [[ $found != *$'\n'* ]] && [ -f "./$found" ] && echo "$found"
}

plant_canary() {
    local ending name=${canary_stem}_$(random_hex 4)
    for ending in "${canary_paths[@]}"; do
        canary_file=./$(file_ending_in "$ending") && [ ! -L "$canary_file" ] || continue
        grep -Eq -e "${canary_beside:-.}" "$canary_file" || continue
        # Such a file gives each test parameters, or lists its tests itself: one more would not fit in.
        grep -EA5 '^pytestmark' "$canary_file" | grep -q parametrize && continue
        grep -Eq '^def load_tests|^__test__' "$canary_file" && continue
        cp "$canary_file" "$scratch/unplanted" || return
        # At the end, so that no line number changes, but before a block that runs the file's tests.
        planted=${canary_source//@NAME@/$name} LC_ALL=C awk '
            { lines[NR] = $0 }
            /^[^ \t\r#]/ { main = /^if __name__ *==/ ? NR : 0 }
            END {
                for (n = 1; n <= NR; n++) { if (n == main) print ENVIRON["planted"]; print lines[n] }
                if (!main) printf "%s", ENVIRON["planted"]
            }' "$scratch/unplanted" >"$canary_file" || return
        canary=$name
        say canary "$name $canary_need"
        return
    done
    return 0
}
