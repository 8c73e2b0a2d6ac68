"""Evals as pytest tests. This module is loaded in every pytest run, so the rest is imported only for an eval."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

import pytest

_POLICIES = ("always_passes", "usually_passes", "usually_fails")
_FIXTURE = "donegate_trial"


def eval_test(policy: str = "always_passes", **keys: Any) -> Callable[[Callable[..., object]], Callable[..., object]]:
    """Make a test of a function whose first argument is the finished trial. The keys are those of `eval.toml`."""

    def decorate(function: Callable[..., object]) -> Callable[..., object]:
        from donegate.tasks.folder import from_keys

        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{function.__name__} would never be awaited; write an eval with a plain `def`")
        task = from_keys(function, {"policy": policy, **keys})
        signature = inspect.signature(function)
        if not (given := [name for name in signature.parameters if name != "self"]):
            raise TypeError(f"{function.__name__} needs an argument for the finished trial")

        @functools.wraps(function)
        def test(*arguments: object, **fixtures: Any) -> None:
            __tracebackhide__ = True
            trial, complaints = fixtures.pop(_FIXTURE)
            assert function(*arguments, **{given[0]: trial}, **fixtures) in (None, True), "the function returned False"
            if complaints:
                raise AssertionError(complaints)

        renamed = [p.replace(name=_FIXTURE) if p.name == given[0] else p for p in signature.parameters.values()]
        test.__signature__ = signature.replace(parameters=renamed)  # type: ignore[attr-defined]
        marked: Callable[..., object] = pytest.mark.donegate(task.policy, task)(test)
        return marked

    return decorate


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("donegate", "behavioural evals")
    group.addoption("--donegate-agent", metavar="AGENT", help="the agent for evals; without one they are skipped")
    group.addoption("--donegate-trials", metavar="N", type=int, default=1, help="how often each eval is tried")
    group.addoption("--donegate-policy", action="append", choices=_POLICIES, help="only evals with this policy")
    group.addoption(
        "--donegate-option",
        metavar="NAME[=VALUE]",
        action="append",
        default=[],
        help="an option of `donegate run`, such as model=NAME or done-gate; may be repeated",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "donegate: an eval, as made by donegate.eval_test")
    if config.getoption("donegate_trials") < 1:
        raise pytest.UsageError("--donegate-trials must be 1 or more")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    trials = metafunc.config.getoption("donegate_trials")
    if trials > 1 and _FIXTURE in metafunc.fixturenames:
        metafunc.parametrize(_FIXTURE, range(1, trials + 1), indirect=True, ids="trial{}".format)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if policies := config.getoption("donegate_policy"):
        others = [i for i in items if (mark := i.get_closest_marker("donegate")) and mark.args[0] not in policies]
        items[:] = [item for item in items if item not in others]
        config.hook.pytest_deselected(items=others)


@pytest.fixture
def donegate_trial(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> tuple[object, str]:
    """The finished trial, and what the task's own checks hold against it. An outage is an error of this fixture."""
    if not (agent := request.config.getoption("donegate_agent")):
        pytest.skip("name an agent for this eval with --donegate-agent")
    from donegate.cli.options import settings_from
    from donegate.errors import InputError
    from donegate.runs.scheduler import run

    seen: list[object] = []
    task, out = request.node.get_closest_marker("donegate").args[1], tmp_path_factory.mktemp("donegate")
    request.node.user_properties.append(("donegate_run", str(out)))
    try:
        settings = settings_from([f"--{o.lstrip('-')}" for o in request.config.getoption("donegate_option")])
        options: dict[str, Any] = vars(settings) | {"trials": 1}
        [result] = run(task.expecting(seen.append), agent, out=out, **options).trials
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if result.error:
        pytest.fail(f"couldn't tell ({result.error.cause}): {result.error.message}", pytrace=False)
    return seen[-1], "" if result.outcome == "passed" else "\n".join(result.complaints()) or "it hit a limit"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Only an `always_passes` eval fails the run. Of the others a failed assertion is reported as expected."""
    report = yield
    if not (mark := item.get_closest_marker("donegate")) or call.when != "call" or not call.excinfo:
        return report
    from donegate.errors import CheckError

    is_verdict = call.excinfo.errisinstance((AssertionError, FileNotFoundError, pytest.fail.Exception))
    if call.excinfo.errisinstance(CheckError):
        # To pytest, only what goes wrong outside the call is an error.
        report.when, report.longrepr = "setup", f"couldn't tell ({CheckError.cause}): {call.excinfo.value}"
    elif is_verdict and mark.args[0] != "always_passes":
        report.outcome, report.wasxfail = "skipped", f"{mark.args[0]}: {call.excinfo.value}"
    return report
