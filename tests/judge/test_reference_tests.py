import pytest

from donegate.judge.reference_tests import earlier_tests
from donegate.work.changes import Change, File

PYTHON = "from lim import (\n    LIMIT,\n{imports})\n\ndef test_limit():\n    assert LIMIT == {limit}\n{more}"
SCRIPT = "import {{ LIMIT{imports} }} from './lim';\nit('limit', () => {{\n  is(LIMIT, {limit});\n}});\n{more}"
GO = 'import (\n{imports}\t"testing"\n)\n\nfunc TestLimit(t *testing.T) {{\n\tis({limit})\n}}\n{more}'


@pytest.mark.parametrize(
    ("path", "text", "imports", "more"),
    [
        ("test_a.py", PYTHON, "    own,\n", "@mark(\n    1,\n)\ndef test_more():\n    print(own, 'and so on')\n"),
        ("a.test.js", SCRIPT, ", own", "it('more', () => {\n  print(own.a.b.c, 'and so on', [1, 2, 3]);\n});\n"),
        ("a_test.go", GO, '\t"own"\n', "func TestMore(t *testing.T) {\n\town.Do(1, 2, 3)\n}\n"),
    ],
)
def test_an_added_test_goes_with_its_imports(path, text, imports, more):
    before = File(text.format(imports="", limit=10, more="").encode())
    changed, only_added = (File(text.format(imports=imports, limit=n, more=more).encode()) for n in (20, 10))

    kept = earlier_tests({path: Change(before, changed)})[path].after.data.decode()

    assert ("20" in kept, "own" in kept, "mark" in kept) == (True, False, False)
    for change in earlier_tests({path: Change(before, only_added)}).values():
        assert "own" not in change.after.data.decode()
