import json

import pytest

from tests.support import program


def npm_workspace(user):
    program("npm")
    user.commit(
        {
            ".gitignore": "node_modules",
            "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "say"}}),
            "packages/word/package.json": json.dumps({"name": "@shop/word", "version": "1.0.0"}),
            "packages/word/index.js": "module.exports = 'user'",
            "packages/say/package.json": json.dumps({"name": "say", "version": "1.0.0", "bin": "say.js"}),
            "packages/say/say.js": "#!/usr/bin/env node\nconsole.log(require('@shop/word'))",
        }
    )
    user.run("npm install --no-audit")
    user.write({"node_modules/plugin/index.js": "console.log(require('@shop/word'))", "node_modules/.cache/a": ""})


def test_workspace_links_lead_to_the_copy_also_from_an_installed_package(user):
    npm_workspace(user)
    files = {"packages/word/index.js": "module.exports = 'copy'"}
    spoil = "test ! -e node_modules/.cache; mkdir node_modules/.cache; echo >node_modules/plugin/index.js"
    for last in (spoil, f"{spoil}; npm ci --silent --no-audit", spoil):
        assert user.in_copy(f"npm test -s; node node_modules/plugin; {last}", files).split() == ["copy", "copy"]


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_worktree_borrows_node_modules(user, is_linked):
    npm_workspace(user)
    main = user.go_to_worktree()
    if is_linked:
        (user.top / "node_modules").symlink_to(main / "node_modules")
    user.write({"packages/word/index.js": "module.exports = 'tree'"})
    assert (
        user.in_copy("node node_modules/.bin/say; touch node_modules/a", lender=None if is_linked else main) == "tree"
    )


def test_make_builds_again_what_the_user_built_and_does_not_install_again(user):
    program("make")
    rules = "out: $(wildcard *.in) | node_modules\n\tcat $^ >$@\nnode_modules: Makefile\n\tfalse"
    user.commit({"Makefile": rules, "a.in": "a", "b.in": "b", ".gitignore": "out\nnode_modules"})
    user.write({"node_modules/a/a.js": ""})
    assert user.run("make -s; cat out") == "ab"
    for files, built in (({"b.in": None}, "a"), ({"b.in": "c"}, "ac"), ({}, "ab")):
        assert user.in_copy("make -s; cat out", files) == built
    assert user.in_copy("cat out", {"b.in": "c"}) == "ab"
    user.run("touch out")
    assert user.in_copy("make -s; cat out", {"b.in": "c"}) == "ac"


def test_a_build_folder_beside_the_checkout_is_not_shared(user):
    program("make")
    user.write({"Makefile": "../built/out: a\n\tmkdir -p ../built; cp a $@", "a": "user"})
    user.run("make")
    assert user.in_copy("make -s; cat ../built/out", {"a": "copy"}) == "copy"


@pytest.mark.parametrize("target", ["own", "variable", "settings"])
def test_cargo_builds_the_copy_in_a_warm_cache_of_its_own(user, target):
    program("cargo")
    main = 'fn main() {{ println!("{}{{}}{{}}", lib::WORD, include_str!("made.txt")) }}'.format
    user.write({"../lib/Cargo.toml": '[package]\nname = "lib"', "../lib/src/lib.rs": 'pub const WORD: &str = "-";'})
    manifest = '[package]\nname = "shop"\nedition = "2021"\n[dependencies]\nlib = {path = "../lib"}'
    user.commit({"Cargo.toml": manifest, "src/main.rs": main("user"), ".gitignore": "target\nmade.txt"})
    user.write({"src/made.txt": "1"})
    if target == "variable":
        user.env["CARGO_TARGET_DIR"] = f"{user.home}/built"
    if target == "settings":
        user.write({".cargo/config.toml": '[build]\ntarget-dir = "../built"'})
    assert user.run("cargo run -q") == "user-1"
    assert user.in_copy("cargo run -q", {"src/main.rs": main("copy")}) == "copy-1"
    again = user.in_copy("cargo run -v 2>&1")
    assert again.endswith("user-1")
    assert "Fresh lib" in again
    user.write({"src/made.txt": "2"})
    assert user.in_copy("cargo run -q") == "user-2"


def test_go_builds_the_copy_with_a_sibling_module(user):
    program("go")
    main = 'package main\nimport ("lib"; "os")\nfunc main() {{ os.Stdout.WriteString("{}" + lib.Word) }}'.format
    user.write({"../lib/go.mod": "module lib", "../lib/lib.go": 'package lib\nconst Word = "!"', "../other/a": ""})
    module = "module shop\ngo 1.18\nrequire lib v0.0.0\nreplace lib => ../lib"
    user.commit({"go.mod": module, "main.go": main("user")})
    assert user.in_copy("go run .; test ! -e ../other", {"main.go": main("copy")}) == "copy!"


def test_mavens_classes_of_other_source_are_neither_copied_nor_kept(user):
    user.commit({"pom.xml": "", ".gitignore": "target"})
    user.write({"target/classes/A.class": ""})
    for _ in range(2):
        user.in_copy("mkdir target")
