import pytest

from donegate.trajectory.interpret import interpret_call
from donegate.transcripts.node import Node
from donegate.transcripts.tools import describe


def meaning(command, output="", exit_code=0):
    call = describe("PowerShell", Node({"command": command}))
    call.output, call.exit_code = output, exit_code
    interpret_call(call, "D:\\shop")
    return call


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "passed"),
    [
        ("npm test", "Tests: 5 passed, 5 total", 0, True),
        ("npm test", "Tests: 1 failed, 4 passed, 5 total", 1, False),
        ("Set-Location D:\\shop\\src; go test ./... 2>&1 | Select-Object -Last 5", "ok  \tshop\t0.1s", 0, True),
        ("$env:CI = 'true'; & .venv\\Scripts\\python.exe -m pytest 2>$null", "1 failed in 0.10s", 1, False),
    ],
)
def test_checks(command, output, exit_code, passed):
    call = meaning(command, output, exit_code)
    assert (call.kind, call.checks, call.passed) == ("shell", ["test"], passed)


@pytest.mark.parametrize(
    "command",
    [
        "Set-Content -Path src\\a.ts -Value 'one; two' -Encoding utf8",
        "@'\nlet a = 1 > 0\n'@ | Out-File D:\\shop\\src\\a.ts",
        "Remove-Item -Force src\\a.ts -ErrorAction SilentlyContinue",
        "$file = 'src\\a.ts'; [IO.File]::WriteAllText($file, 'one')",
        "New-Item -ItemType Directory src; Copy-Item b.ts src\\a.ts",
    ],
)
def test_edits(command):
    call = meaning(command)
    assert (call.kind, call.paths) == ("edit", ["src/a.ts"])
