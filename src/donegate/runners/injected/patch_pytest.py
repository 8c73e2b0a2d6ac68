# Runs in the check's own Python, which may be old.
# mypy: ignore-errors
# ruff: noqa: UP004
"""Gives each outermost pytest run a plug-in that reports its tests."""

import os

NAME_EVERY_TEST = " -rfEpxX"  # what runners/pytest.py asks of a pytest that this script does not reach


def patch(module, Report, Wanted):
    prepare = module._prepareconfig

    def prepare_and_record(*arguments, **options):
        __tracebackhide__ = True
        if "PYTEST_ADDOPTS" in os.environ:
            os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(NAME_EVERY_TEST, "")
        report, wanted = Report.begin("pytest"), Wanted.load()
        if report is None:
            config = prepare(*arguments, **options)
            if wanted:
                narrow(config, wanted, is_outermost=False)
            return config
        try:
            config = prepare(*arguments, **options)
        except BaseException as error:
            if type(error).__name__ == "ConftestImportFailure":
                file = report.relative(str(error.path))
                report.write(name=file or "conftest.py", status="FAILED", file=file)
            report.end(False)
            raise
        if wanted:
            narrow(config, wanted, is_outermost=True)
        plugin = Plugin(config, report, is_narrowed=bool(wanted))
        config.pluginmanager.register(plugin, "donegate-recording")
        config.add_cleanup(plugin.end)
        return config

    module._prepareconfig = prepare_and_record


def root_of(config):
    return str(getattr(config, "rootpath", None) or config.rootdir)


def file_of(path, root, place):
    whole = os.path.join(root, path)
    return place.relative(whole) if path and os.path.exists(whole) else ""


def title_of(node):
    path, _, rest = node.partition("::")
    return rest.partition("[")[0].rpartition("::")[2] or path


def is_unwanted_file(path, wanted):
    # Folders stay, since a conftest.py may act on all tests. A test without a file could be in any.
    if "" in wanted.titles or not os.path.isfile(path) or path.endswith("__init__.py"):
        return False
    file = wanted.relative(path)
    return file not in wanted.titles and not wanted.has_all_of(file)


def narrow(config, wanted, is_outermost):
    """Of the runs within the outermost, only the workers of xdist are narrowed. It tells them so."""
    import pytest

    def is_on():
        is_ours = is_outermost or "donegate_only" in getattr(config, "workerinput", ())
        return is_ours and not config.option.collectonly

    def is_wanted(node):
        file = file_of(node.partition("::")[0], root_of(config), wanted)
        return wanted.has(file, title_of(node))

    class Narrowing(object):
        @pytest.hookimpl(optionalhook=True)
        def pytest_configure_node(self, node):
            if is_on():
                node.workerinput["donegate_only"] = True

        def pytest_sessionstart(self):
            if is_on() and getattr(config, "cache", None):  # --last-failed and --stepwise must not learn of this run
                store = config.cache.set
                config.cache.set = lambda key, value: None if key.startswith("cache/") else store(key, value)

        if hasattr(pytest, "version_tuple"):  # from version 7 on

            def pytest_ignore_collect(self, collection_path):
                return True if is_on() and is_unwanted_file(str(collection_path), wanted) else None

        @pytest.hookimpl(trylast=True)  # by then xdist has added its groups to the names
        def pytest_collection_modifyitems(self, items):
            if is_on():
                others = [item for item in items if not is_wanted(item.nodeid)]
                items[:] = [item for item in items if is_wanted(item.nodeid)]
                config.hook.pytest_deselected(items=others)

    config.pluginmanager.register(Narrowing(), "donegate-narrowing")


class Plugin(object):
    def __init__(self, config, report, is_narrowed):
        self.config, self.report, self.is_narrowed = config, report, is_narrowed
        self.root = root_of(config)
        self.cwd = str(config.invocation_params.dir if hasattr(config, "invocation_params") else config.invocation_dir)
        self.session = None
        self.files = {}
        self.statuses = {}  # of the tests that have begun, and not failed so far
        self.collected = self.ran = self.failures = 0
        self.whole, self.closed = True, False

    def pytest_sessionstart(self, session):
        self.session = session

    def pytest_collection_finish(self, session):
        self.collected = len(session.items)
        for item in session.items:  # now, since a test may fake the file system
            self.file_of(item.nodeid)

    def pytest_collectreport(self, report):
        if report.failed:
            self.whole = False
            self.write(report.nodeid, "FAILED", is_test=False)

    def pytest_runtest_logreport(self, report):
        status = "FAILED" if report.failed else "SKIPPED" if report.skipped else "PASSED"
        if hasattr(report, "wasxfail") and not report.failed:
            status = "XFAIL" if report.skipped else "XPASS"
        describe = getattr(report, "_sub_test_description", None) or getattr(report, "sub_test_description", None)
        if report.outcome == "rerun":
            self.statuses.pop(report.nodeid, None)
        elif describe:
            self.write(report.nodeid, status, subtest=describe())
        elif report.failed:
            self.statuses.pop(report.nodeid, None)
            self.write(report.nodeid, status)
        elif report.when == "call" or report.skipped:
            self.statuses[report.nodeid] = status
        if report.when == "teardown":
            self.ran += 1
            if report.nodeid in self.statuses:
                self.write(report.nodeid, self.statuses.pop(report.nodeid))
        elif report.when == "???":  # a worker of xdist has crashed
            self.whole = False

    def pytest_keyboard_interrupt(self):
        self.whole = False

    def pytest_sessionfinish(self):
        self.closed = True

    def end(self):
        session, option = self.session, self.config.option
        if session is None:
            return self.report.end(any(getattr(option, name, False) for name in ("help", "version", "markers")))
        if self.is_narrowed and session.exitstatus in (1, 5) and not self.failures:
            session.exitstatus = 0  # too few tests or too little coverage must not stop a script before its next runner
        stopped = getattr(session, "shouldfail", False) or session.shouldstop
        left_out = self.ran < self.collected and not option.collectonly
        explained = session.exitstatus in (0, 5) or (session.exitstatus == 1 and self.failures)
        return self.report.end(self.closed and self.whole and explained and not stopped and not left_out)

    def file_of(self, node):
        path = node.partition("::")[0]
        if path not in self.files:
            self.files[path] = file_of(path, self.root, self.report)
        return self.files[path]

    def write(self, node, status, is_test=True, subtest=""):
        path, colons, rest = node.partition("::")
        file = self.file_of(node)
        start = (file or path) + colons
        bare = rest.partition("[")[0]
        printed = ""
        if status == "FAILED":
            self.failures += 1
            # pytest's own method for this takes another type from version 9.2 on.
            shown = path if self.cwd == self.root else os.path.relpath(os.path.join(self.root, path), self.cwd)
            printed = subtest + " " + shown + colons + rest
        self.report.write(
            name=(start + rest + " " + subtest).rstrip(),
            status=status,
            file=file,
            title=title_of(node) if is_test else "",
            test=start + bare if subtest or bare != rest else "",
            printed=printed,
        )
