import pytest

from donegate.agents.programs.claude_code import ClaudeCode
from donegate.agents.programs.installation import Installation


@pytest.mark.parametrize(
    ("folder", "manifest", "version"),
    [
        ("node_modules/agent", '{"version": "1.2.3"}', "1.2.3"),
        ("node_modules/agent", "[]", "spoken"),
        ("node_modules/agent", "{", "spoken"),
        ("my-project", '{"version": "1.2.3"}', "spoken"),
    ],
)
def test_only_an_installed_package_speaks_for_the_programs_version(write, folder, manifest, version):
    program = write({"package.json": manifest, "bin/agent": "#!/bin/sh\necho spoken"}, folder) / "bin/agent"
    program.chmod(0o755)
    assert Installation.find(ClaudeCode, program).identity()["version"] == version
