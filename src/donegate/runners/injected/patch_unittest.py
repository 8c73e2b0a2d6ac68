# Runs in the check's own Python, which may be old.
# mypy: ignore-errors
# ruff: noqa: UP004
"""Makes each outermost `TextTestRunner` report its tests. Django's runner is built on that one."""

import os
import sys

STATUSES = {
    "addSuccess": "PASSED",
    "addSkip": "SKIPPED",
    "addExpectedFailure": "XFAIL",
    "addUnexpectedSuccess": "FAILED" if sys.version_info >= (3, 4) else "XPASS",
    "addFailure": "FAILED",
    "addError": "FAILED",
}


def patch(module, Report, Wanted):
    run = module.TextTestRunner.run

    def run_and_record(self, test):
        report = Report.begin("unittest")
        if report is None:
            return run(self, test)
        listener, make_result = Listener(report), self._makeResult
        self._makeResult = lambda: listener.listen_to(make_result())
        finished, wanted = False, Wanted.load()
        try:
            if wanted:
                narrow(test, lambda case: wanted.has(listener.file_of(case), str(case).partition(" (")[0]))
            result = run(self, test)
            if wanted and not result.testsRun:
                result.testsRun = 1  # or Python 3.12 exits with 5, and a script stops before its next runner
            finished = listener.whole and not result.shouldStop
            return result
        finally:
            del self._makeResult
            report.end(finished)

    module.TextTestRunner.run = run_and_record


def narrow(test, is_wanted):
    """Takes the other tests out of a suite. Tells whether anything is left."""
    for name in ("subsuites", "_tests"):  # the first is that of Django's parallel suite
        parts = getattr(test, name, None)
        if isinstance(parts, list) and parts and not hasattr(test, "_testMethodName"):
            parts[:] = [part for part in parts if narrow(part, is_wanted)]
            return bool(parts)
    try:
        return not hasattr(test, "_testMethodName") or type(test).__module__ == "unittest.loader" or is_wanted(test)
    except Exception:  # a kind of test that we don't know must run all the same
        return True


class Listener(object):
    def __init__(self, report):
        self.report, self.whole = report, True
        self.files = {}
        self.unsettled = None  # a test with subtests, which gets no result of its own if one of them does not pass

    def listen_to(self, result):
        for method, status in STATUSES.items():
            self.before(result, method, self.writer_of(status))
        self.before(result, "addSubTest", self.subtest)
        self.before(result, "startTest", self.file_of)  # now, since the test may fake the file system
        self.before(result, "stopTest", self.settle)
        return result

    def before(self, result, method, listener):
        original = getattr(result, method, None)

        def listen_and_call(test, *arguments, **options):
            try:
                listener(test, *arguments, **options)
            except Exception:  # a kind of test that we don't know must run all the same
                self.whole = False
            return original(test, *arguments, **options)

        if original:
            setattr(result, method, listen_and_call)

    def writer_of(self, status):
        return lambda test, *_, **__: self.write(test, status)

    def subtest(self, test, subtest, err):
        self.write(subtest, "PASSED" if err is None else "FAILED")

    def settle(self, test):
        if self.unsettled is test:
            self.write(test, "PASSED")

    def write(self, case, status):
        test = case.test_case if type(case).__name__ == "_SubTest" else case
        self.unsettled = None if test is case else test
        printed, owner = str(case), type(test)
        method = getattr(test, "_testMethodName", None)
        if method is None or owner.__module__ == "unittest.loader":  # a fixture of a class or module, or an import
            if status == "FAILED":
                self.whole = self.whole and printed.startswith("tearDown")
                module = method or printed.partition("(")[2].rstrip(")")
                self.report.write(name=printed, status=status, file=self.find(module))
            return
        name, parameters = str(test), printed[len(str(test)) :]
        if name.startswith(method + " (") and not name.endswith("." + method + ")"):  # before Python 3.11
            name = name[:-1] + "." + method + ")"
        self.report.write(
            name=name + parameters,
            status=status,
            file=self.file_of(test),
            title=name.partition(" (")[0],
            test=name if parameters else "",
            printed=printed if status == "FAILED" else "",
        )

    def file_of(self, test):
        module = type(test).__module__
        if module not in self.files:
            path = getattr(sys.modules.get(module), "__file__", None)
            self.files[module] = self.report.relative(path[:-1] if path.endswith(".pyc") else path) if path else ""
        return self.files[module]

    def find(self, dotted):
        """The file of a module that may have failed to import, or of a class."""
        for module in (dotted, dotted.rpartition(".")[0]):
            for folder in sys.path if module else ():
                for ending in (".py", "/__init__.py"):
                    path = os.path.join(folder, module.replace(".", "/") + ending)
                    if os.path.isfile(path):
                        return self.report.relative(path)
        return ""
