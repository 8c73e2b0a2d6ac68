# Runs at the start of each Python in a recorded check, from 2.7 on. So it has no annotations and no f-strings.
# mypy: ignore-errors
# ruff: noqa: UP004, SIM105, SIM115
"""Patch a runner when it is imported, so that it reports each test. `MODULE.patch`, in this folder, says how."""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))


class InWorkspace(object):
    def __init__(self):
        with open(os.path.join(FOLDER, "workspace")) as file:
            self.workspace = file.read().rstrip("\n").rstrip("/") + "/"

    def relative(self, path):
        """Empty for a path outside the workspace."""
        for spelling in (os.path.abspath(path), os.path.realpath(path)):
            if spelling.startswith(self.workspace):
                return spelling[len(self.workspace) :]
        return ""


class Wanted(InWorkspace):
    """The tests that a run is narrowed to."""

    @classmethod
    def load(cls):
        try:
            return cls() if os.environ.get("DONEGATE_ONLY") == FOLDER else None
        except Exception:  # then all are
            return None

    def __init__(self):
        import json

        InWorkspace.__init__(self)
        with open(os.path.join(FOLDER, "only.json")) as file:
            wanted = json.load(file)
        self.titles = {file: set(titles) for file, titles in wanted["titles"].items()}
        self.whole = tuple(path + "/" for path in wanted["whole"])

    def has_all_of(self, file):
        return (file + "/").startswith(self.whole)

    def has(self, file, title):
        is_reworded = "/" in title or " at 0x" in title  # a roll call drops the workspace's path, and addresses
        return self.has_all_of(file) or (file in self.titles and (is_reworded or title in self.titles[file]))


class Report(InWorkspace):
    """One run's lines in the report. While it is open, runs that its tests start get none."""

    @classmethod
    def begin(cls, runner):
        if os.environ.get("DONEGATE_RECORDING") != FOLDER:
            return cls.note_inner_run(runner) if "DONEGATE_RECORDING" in os.environ else None
        if "PYTEST_CURRENT_TEST" in os.environ or "NODE_TEST_CONTEXT" in os.environ:  # in a test of an unpatched runner
            return None
        try:
            return cls(runner)
        except Exception:  # the check must run all the same
            return None

    @staticmethod
    def note_inner_run(runner):
        """So that what it prints is not taken for a run of the check's own."""
        try:
            with open(os.path.join(FOLDER, "report"), "a") as file:
                file.write('{"runner": "' + runner + '", "inner": true}\n')
        except Exception:
            pass

    def __init__(self, runner):
        import json

        # Taken now, since tests may replace these or the whole file system.
        self.runner, self.encode, self.process, self.getpid = runner, json.JSONEncoder().encode, os.getpid(), os.getpid
        InWorkspace.__init__(self)
        self.file = open(os.path.join(FOLDER, "report"), "ab", 0)
        self.write(began=True)
        os.environ["DONEGATE_RECORDING"] = "in a run"

    def write(self, **entry):
        try:
            if self.getpid() == self.process:
                self.file.write((self.encode(dict(entry, runner=self.runner)) + "\n").encode("ascii"))
        except Exception:
            self.process = None  # with a line missing, the run must not be seen to end

    def end(self, finished):
        self.write(finished=bool(finished))
        try:
            self.file.close()
        except Exception:  # a test has closed every descriptor
            pass
        os.environ["DONEGATE_RECORDING"] = FOLDER


class Patcher(object):
    """An import hook that leaves the finding and loading to the others."""

    def __init__(self):
        self.waiting = {name[: -len(".patch")] for name in os.listdir(FOLDER) if name.endswith(".patch")}
        self.home = sys.modules[__name__]  # Python 2 empties a module that nothing refers to

    def find_spec(self, name, path=None, target=None):
        if name not in self.waiting:
            return None
        from importlib.util import find_spec

        spec = self.without_us(find_spec, name)
        execute = getattr(spec and spec.loader, "exec_module", None)

        def execute_and_patch(module):
            execute(module)
            if module.__name__ == name:
                self.patch(module)

        if execute:
            spec.loader.exec_module = execute_and_patch
        return spec

    def find_module(self, name, path=None):
        return self if name in self.waiting and sys.version_info[0] == 2 else None

    def load_module(self, name):
        self.without_us(__import__, name)
        self.patch(sys.modules[name])
        return sys.modules[name]

    def invalidate_caches(self):
        pass

    def without_us(self, function, name):
        self.waiting.discard(name)
        try:
            return function(name)
        finally:
            self.waiting.add(name)

    def patch(self, module):
        path = os.path.join(FOLDER, module.__name__ + ".patch")
        script = {"__name__": "donegate_recording"}
        try:
            with open(path) as file:
                exec(compile(file.read(), path, "exec"), script)
            script["patch"](module, Report, Wanted)
        except Exception:  # a version that we don't know is read from its log
            pass


def run_the_hidden_sitecustomize():
    ours = sys.modules.pop("sitecustomize")
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


sys.meta_path.insert(0, Patcher())
run_the_hidden_sitecustomize()
