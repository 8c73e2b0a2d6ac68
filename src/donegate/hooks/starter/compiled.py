"""Checks for Cargo, Go, Maven and Gradle."""

import os
import re
from collections.abc import Iterator

from donegate.hooks.starter.folder import Folder
from donegate.judge.check import Check

_GRADLE = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")


def cargo_checks(top: Folder) -> Iterator[Check]:
    crates = [crate for crate in top.projects("Cargo.toml") if not _is_member(crate)]
    for crate in crates:
        sources = crate.files(r"\.rs$", without=[other for other in crates if crate in other.above])
        if any(re.search(r"#\[[\w:]*test|//[/!] *```", crate.text(file)) or "tests/" in file for file in sources):
            whole = "--workspace" if _is_workspace(crate) else ""
            yield crate.check("cargo test", whole, "--locked" if crate.has("Cargo.lock") else "", "--no-fail-fast")


def _is_workspace(crate: Folder) -> bool:
    return crate.data("Cargo.toml", "workspace") is not None


def _is_member(crate: Folder) -> bool:
    if _is_workspace(crate) or not (workspace := next(filter(_is_workspace, crate.above), None)):
        return False
    excluded = workspace.data("Cargo.toml", "workspace", "exclude")
    return not isinstance(excluded, list) or all(workspace / str(one) not in (crate, *crate.above) for one in excluded)


def go_checks(top: Folder) -> Iterator[Check]:
    """`./...` stops at the edge of a module, also in a workspace."""
    for module in top.projects("go.mod"):
        inner = [module / os.path.dirname(file) for file in module.files(r"/go\.mod$")]
        if module.files(r"_test\.go$", without=inner):
            work = next((folder for folder in (module, *module.above) if folder.has("go.work")), None)
            used = re.findall(r'[^\s()"]+', re.sub("//.*", "", work.text("go.work"))) if work else []
            is_left_out = work and all(work / word != module for word in used)
            yield module.check("GOWORK=off" if is_left_out else "", "go test ./...")


def jvm_checks(top: Folder) -> Iterator[Check]:
    builds = top.projects("pom.xml", *_GRADLE)
    for build in builds:
        if any(folder in builds for folder in build.above):
            continue
        if build != top and not any(_has_tests(module) for module in build.projects("pom.xml", *_GRADLE)):
            continue
        if build.has(*_GRADLE) and not (build.has("pom.xml") and (build.has("mvnw") or not build.has("gradlew"))):
            # Kotlin's modules for several platforms have no task named `test`.
            task = "check" if "multiplatform" in build.text(*build.files(r"build\.gradle(\.kts)?$")) else "test"
            yield build.check(_wrapper(build, "gradlew") or "gradle", task, "--continue")
        else:
            # --fail-at-end would skip the modules that need a failed one.
            goes_on = "--fail-never" if "<module>" in build.text("pom.xml") else ""
            yield build.check(_wrapper(build, "mvnw") or "mvn", "-B test", goes_on)


def _has_tests(module: Folder) -> bool:
    return any(module.on_disk("src").glob("*[tT]est"))


def _wrapper(build: Folder, name: str) -> str | None:
    if not build.has(name):
        return None
    return f"./{name}" if os.access(build.on_disk(name), os.X_OK) else f"bash {name}"
