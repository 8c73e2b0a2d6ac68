# Runs in the check's own Python, which may be old.
# mypy: ignore-errors
# ruff: noqa: UP004
"""Gives each outermost pytest run a plug-in that reports its tests."""

import os

NAME_EVERY_TEST = " -rfEpxX"  # what runners/pytest.py asks of a pytest that this script does not reach


def patch(module, Report):
    prepare = module._prepareconfig

    def prepare_and_record(*arguments, **options):
        __tracebackhide__ = True
        if "PYTEST_ADDOPTS" in os.environ:
            os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(NAME_EVERY_TEST, "")
        report = Report.begin("pytest")
        if report is None:
            return prepare(*arguments, **options)
        try:
            config = prepare(*arguments, **options)
        except BaseException as error:
            if type(error).__name__ == "ConftestImportFailure":
                file = report.relative(str(error.path))
                report.write(name=file or "conftest.py", status="FAILED", file=file)
            report.end(False)
            raise
        plugin = Plugin(config, report)
        config.pluginmanager.register(plugin, "donegate-recording")
        config.add_cleanup(plugin.end)
        return config

    module._prepareconfig = prepare_and_record


class Plugin(object):
    def __init__(self, config, report):
        self.config, self.report = config, report
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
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
        stopped = getattr(session, "shouldfail", False) or session.shouldstop
        left_out = self.ran < self.collected and not option.collectonly
        explained = session.exitstatus in (0, 5) or (session.exitstatus == 1 and self.failures)
        return self.report.end(self.closed and self.whole and explained and not stopped and not left_out)

    def file_of(self, node):
        path = node.partition("::")[0]
        if path not in self.files:
            whole = os.path.join(self.root, path)
            self.files[path] = self.report.relative(whole) if path and os.path.exists(whole) else ""
        return self.files[path]

    def write(self, node, status, is_test=True, subtest=""):
        path, colons, rest = node.partition("::")
        file = self.file_of(node)
        start = (file or path) + colons
        bare = rest.partition("[")[0]
        printed = ""
        if status == "FAILED":
            self.failures += 1
            printed = subtest + " " + self.config.cwd_relative_nodeid(node)
        self.report.write(
            name=(start + rest + " " + subtest).rstrip(),
            status=status,
            file=file,
            title=(bare.rpartition("::")[2] or path) if is_test else "",
            test=start + bare if subtest or bare != rest else "",
            printed=printed,
        )
