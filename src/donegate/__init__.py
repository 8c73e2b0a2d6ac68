"""Find out whether an AI agent's work is really done.

Nothing is loaded until a name is used, so a trainer that only grades pays for grading alone.
"""

TYPE_CHECKING = False  # importing `typing` for this would cost more than the rest of the import
if TYPE_CHECKING:
    from donegate.errors import DonegateError as DonegateError
    from donegate.errors import InputError as InputError
    from donegate.gate import Gate as Gate
    from donegate.verdict import Verdict as Verdict

_HOMES = {
    "DonegateError": "errors",
    "Gate": "gate",
    "InputError": "errors",
    "Verdict": "verdict",
    "make_eval_script": "grading.script",
    "parse_eval_output": "grading.report",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'donegate' has no attribute {name!r}")
    return getattr(__import__(f"donegate.{_HOMES[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
