"""The rule that every test which ran before must now pass, with the evidence that can excuse a test."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from donegate.judge.roll_calls import RAN, absent, as_parameters, count, in_both
from donegate.judge.running import CheckRun
from donegate.judge.written_tests import WrittenTests, text_of
from donegate.runners import RUNNERS
from donegate.runners.roll_call import Case, RollCall, Status
from donegate.text import counted, some_of
from donegate.work.changes import Change, File


class Earlier(Protocol):
    """What can be found out about one check without the work. Most answers cost a run."""

    async def roll_call(self) -> RollCall | None: ...

    async def second_roll_call(self) -> RollCall | None: ...

    async def reference_run(self) -> CheckRun | None: ...

    async def files(self) -> frozenset[str]: ...

    async def test_files(self, paths: frozenset[str] | None) -> Mapping[str, File]:
        """These files, or else all that are tests by their names."""


@dataclass(frozen=True)
class Attendance:
    before: Earlier
    free_files: Mapping[str, Change]
    """The work's changes to files in which the author allows anything."""
    source_skips: bool
    """The work's source has gained a call that skips tests."""

    async def missing_from(self, now: RollCall) -> str:
        """What is missing from a run that got to its end. Empty if nothing is."""
        earlier = await self.before.roll_call()
        if not await self._lacks(earlier or RollCall(), now):
            return ""
        # Each further piece of evidence costs a run, so it is asked for only now.
        again = await self.before.second_roll_call()
        earlier = in_both(earlier, again) if earlier and again else earlier or RollCall()
        if any(name in RUNNERS and RUNNERS[name].titles_are_text for name in earlier.runners):
            earlier, now = await self._with_generated_titles(earlier, now)
        if not (lacking := await self._lacks(earlier, now)):
            return ""
        reference = await self.before.reference_run()
        if reference and (not reference.failure or (reference.roll_call and reference.roll_call.finished)):
            return await self._lacks(earlier, now, reference.roll_call or RollCall())
        return lacking

    async def unexplained_failures(self, heard: RollCall | None, is_inverted: bool) -> str:
        """The check has passed although tests failed. It may mean that, or the source may have set the exit code."""
        cases = heard.cases if heard else ()
        passed = {case.name for case in cases if case.status is Status.PASSED}  # on another try, or on other code
        failed = {case.name for case in cases if case.status is Status.FAILED} - passed
        if heard and not failed:
            return ""
        if reference := await self.before.reference_run():
            is_meant = reference.goes_by_exit_code
        else:
            earlier = await self.before.roll_call() or RollCall()
            broke_one = any(case.name in failed for case in earlier.cases if case.status is Status.PASSED)
            mended_none = bool(earlier.failed) and all(case.name in failed for case in earlier.failed)
            is_meant = not (broke_one or mended_none or (is_inverted and earlier.cases))
        return "" if is_meant else f"its tests did not pass: {some_of(sorted(failed)) or 'it now wants them to fail'}"

    async def _lacks(self, earlier: RollCall, now: RollCall, reference: RollCall | None = None) -> str:
        """A test may go if the `reference` solution's roll call lacks it too."""
        if earlier.unnamed_passes or now.unnamed_passes:
            wanted = min(count(earlier), count(reference)) if reference else count(earlier)
            is_short = count(now) < wanted - len(self._free_titles)
            return f"{counted(wanted, 'test')} ran before, and now only {count(now)}" if is_short else ""
        missing = absent(earlier, now) + await self._still_unloaded(earlier, now)
        if self.source_skips and not earlier.finished:  # it can't be seen whether these would have run
            known = {case.name for case in earlier.cases}
            missing += [c for c in now.cases if c.status not in RAN and c.name not in known]
        if reference:
            ran = [case for case in reference.cases if case.status in RAN]
            gone = {case.name for case in absent(earlier, reference)}
            kept = {name for case in ran for name in (case.name, case.test, case.file)}
            missing = [c for c in missing if c.name not in gone and (c.test or c.name if c.title else c.file) in kept]
        names = [c.name for c in missing if not (c.file in self.free_files if c.file else c.title in self._free_titles)]
        return f"tests that ran before are now skipped or gone: {some_of(names)}" if names else ""

    @property
    def _free_titles(self) -> set[str]:
        return {title for change in self.free_files.values() for title in WrittenTests.of(change.before).titles}

    async def _still_unloaded(self, earlier: RollCall, now: RollCall) -> list[Case]:
        """Files that failed to load before, and of whose tests none has run now."""
        ran = [case for case in now.cases if case.status in RAN]
        files, titles = {case.file for case in ran}, {case.title for case in ran}
        silent = []
        for case in (case for case in earlier.failed if case.file and not case.title and case.file not in files):
            inside = _go_tests(await self.before.files(), case.file)
            texts = await self.before.test_files(frozenset([case.file, *inside]))
            written = {title for file in texts.values() for title in WrittenTests.of(file).titles}
            silent += [case] if written and written.isdisjoint(titles) else []
        return silent

    async def _with_generated_titles(self, earlier: RollCall, now: RollCall) -> tuple[RollCall, RollCall]:
        files = {case.file for case in earlier.cases}
        known = await self.before.files()
        texts = await self.before.test_files(frozenset(files) if files <= known else None)
        text = "\n".join(map(text_of, texts.values())).replace("\\", "")
        if not text:
            return earlier, now
        literals = {piece for quote in "'\"`" for piece in text.split(quote)}.union(re.findall(r"def (\w+)", text))

        def is_written(case: Case) -> bool:
            return case.title in literals or (bool(re.search("['\"`]", case.title)) and case.title in text)

        marked = as_parameters(earlier, is_written)
        generated = {case.test for case in marked.cases}
        # A new title counts as a parameter only beside earlier ones that did.
        cases = zip(now.cases, as_parameters(now, is_written).cases, strict=True)
        return marked, replace(now, cases=tuple(new if new.test in generated else old for old, new in cases))


def _go_tests(files: frozenset[str], package: str) -> list[str]:
    """Go names a package by its module's name and its folder."""
    tests = [path for path in files if path.endswith("_test.go") and package not in files]
    in_its_folder = [path for path in tests if "/" in path and package.endswith(f"/{posixpath.dirname(path)}")]
    has_a_folder = any(package.endswith(f"/{posixpath.dirname(path)}") for path in files if "/" in path)
    return in_its_folder if has_a_folder else [path for path in tests if "/" not in path]
