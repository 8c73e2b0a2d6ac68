"""A PowerShell command in bash's words, as far as it takes to tell its edits and checks."""

import re

_PROGRAMS = {
    cmdlet: program
    for program, cmdlets in {
        "cd": "set-location push-location",
        "popd": "pop-location",
        "echo": "write-host write-output",
        "cat": "get-content gc out-string",
        "grep": "select-string",
        "ls": "get-childitem",
        "test": "test-path get-command get-item",
        "tee": "set-content add-content out-file tee-object",
        "touch": "new-item ni clear-content",
        "rm": "remove-item ri del",
        "cp": "copy-item copy",
        "mv": "move-item rename-item move",
    }.items()
    for cmdlet in cmdlets.split()
}
_TEXT = r"""(?:'[^']*'|"[^"]*"|[^\s;|]+)"""
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"@(['\"])\r?\n(?s:.*?)(?:\n\1@|\Z)", "''"),
        (r"\\", "/"),
        (r"`\r?\n", " "),
        (r"\$null\b", "/dev/null"),
        (r"\| ?out-null\b", "> /dev/null"),
        (r"\$env:(\w+) ?= ?", r"export \1="),
        (r"\$env:", "$"),
        (r"(?m)(^|; ?)\$(\w+) ?= ?(?=['\"])", r"\1\2="),
        (r"(?m)(^|; ?)& ", r"\1"),
        (r"\$lastexitcode\b", "$?"),
        (r"\bselect(?:-object)? -last\b", "tail -n"),
        (r"\bselect(?:-object)? -first\b", "head -n"),
        (r"\bnew-item(?=[^;|\n]{0,300}\bdirectory\b)", "mkdir"),
        (rf" -(?:value|encoding|itemtype|erroraction|ea) {_TEXT}", ""),
        (r"(?:\[(?:system\.)?io\.file\]::write\w+)\(([^,\n]{1,300}),.*", r"touch \1"),
    )
]
_CMDLET = re.compile(rf"(?im)(^|[;|&{{(] {{0,20}})({'|'.join(_PROGRAMS)})(?![\w-])")


def as_bash(command: str) -> str:
    for pattern, replacement in _REWRITES:
        command = pattern.sub(replacement, command)
    return _CMDLET.sub(lambda match: match[1] + _PROGRAMS[match[2].lower()], command)
