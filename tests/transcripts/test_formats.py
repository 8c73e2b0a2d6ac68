"""What holds for every format."""

import json
import tracemalloc

import pytest

from donegate.errors import InputError
from donegate.transcripts import atif, read_transcript
from donegate.transcripts.node import Node
from donegate.transcripts.tools import describe
from tests.transcripts import samples

COMMANDS = [("pytest -q", "1 failed", 1), ("make test", "é ok", 0)]
every_format = pytest.mark.parametrize("sample", samples.LINES + samples.DOCUMENTS)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "transcript"


@every_format
def test_the_story_is_the_same(file, sample):
    trajectory = read_transcript(samples.write(file, sample, COMMANDS))
    codes = [None, None] if sample in (samples.gemini_stream, samples.swe_agent) else [1, 0]
    assert [(call.kind, call.command, call.output, call.exit_code, call.failed) for call in trajectory.calls] == [
        ("shell", "pytest -q", "1 failed", codes[0], False),
        ("shell", "make test", "é ok", codes[1], False),
    ]
    assert [step.source for step in trajectory.steps] == ["user", "agent", "agent", "agent"]
    assert (trajectory.reply, trajectory.error) == ("Done.", None)


@every_format
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_change_nothing(file, sample, encoding):
    plain = read_transcript(samples.write(file, sample, COMMANDS))
    text = file.read_text() if sample in samples.LINES else json.dumps(sample(COMMANDS), indent=1)
    file.write_text(text, encoding=encoding, newline="\r\n")
    assert read_transcript(file) == plain


@every_format
def test_a_file_may_be_cut_off_anywhere(file, sample):
    text = samples.write(file, sample, COMMANDS).read_text()
    for end in range(text.index("make test"), len(text), 3):
        file.write_text(text[:end])
        assert read_transcript(file).calls[0].output == "1 failed"


@pytest.mark.parametrize("sample", samples.LINES)
def test_unknown_lines_are_skipped_and_broken_ones_counted(file, sample):
    plain = read_transcript(samples.write(file, sample, COMMANDS))
    junk = b'Warning: \xff\n{"type": "new"}\n[1]\nnull\n{"type": \n\n' + b"[" * 5000 + b"\n"
    file.write_bytes(b"".join(junk + line for line in file.read_bytes().splitlines(keepends=True)))
    found = read_transcript(file)
    assert found == plain
    assert (plain.unread_lines, found.unread_lines) == (0, 5 * len(list(sample(COMMANDS))))


def misshapen(value):
    yield from (None, True, -1, "x", [], [[None]], {"x": {}})
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        for wrong in misshapen(item):
            copy = value.copy()
            copy[key] = wrong
            yield copy


@every_format
def test_any_value_may_have_the_wrong_shape(file, sample):
    whole = list(sample(COMMANDS[:1])) if sample in samples.LINES else [sample(COMMANDS[:1])]
    read = 0
    for rows in filter(lambda rows: isinstance(rows, list), misshapen(whole)):
        try:
            trajectory = read_transcript(samples.write_lines(file, rows))
        except InputError:
            continue
        assert atif.read(atif.write(trajectory)) == trajectory
        read += 1
    assert read > 50


@every_format
def test_half_a_surrogate_pair_is_survived(file, sample):
    trajectory = read_transcript(samples.write(file, sample, [("ls", "\udc80 \\udc80 😀 \ud83d", 0)]))
    assert " \\udc80 😀 " in trajectory.calls[0].output
    assert trajectory.reply == "Done."


@every_format
def test_each_call_is_reported_once_with_its_result_before_the_next_is_read(file, sample):
    seen = []
    samples.write(file, sample, COMMANDS)
    read_transcript(file, lambda call, so_far: seen.append((call.output, len(so_far.calls))))
    assert seen == [("1 failed", 1), ("é ok", 2)]


@every_format
@pytest.mark.parametrize(("calls", "size"), [(1, 20_000_000), (1000, 15_000)])
def test_memory_stays_well_below_the_size_of_the_file(file, sample, calls, size):
    def forget(call, _):
        call.output, call.arguments = "", {}

    samples.write(file, sample, [("pytest", "x" * size, 1)] * calls)
    tracemalloc.start()
    try:
        assert len(read_transcript(file, forget).calls) == calls
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("sample", [samples.gemini_session, samples.mini])
@pytest.mark.parametrize("filler", ["x", "\\", '"', "\n", "😀", '\\"é\n'])
def test_a_giant_output_keeps_both_ends(file, sample, filler):
    samples.write(file, sample, [("pytest", f"first{filler * 1_200_000}1 failed", 1), ("ls", "", 0)])
    giant, after = read_transcript(file).calls
    assert giant.output.startswith(f"first{filler}") and giant.output.endswith(f"{filler}1 failed")
    assert 20_000 <= len(giant.output) < 20_100
    assert (giant.exit_code, after.command) == (1, "ls")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is empty"),
        (b"\n \n", "is not a transcript"),
        (b"# Notes\n", "is not a transcript"),
        (bytes(range(256)), "is not a transcript"),
        (b"[" * 100_000, "is not a transcript"),
        (b'{"name": "app", "steps": [{"run": "make"}], "messages": ["hi"]}', "is not a transcript"),
        (b'[{"role": "user", "content": "hello"}]', "is not a transcript"),
        (b'{"session_id": "s", "hook_event_name": "Stop", "transcript_path": "t"}\n', "is not a transcript"),
        (b'{"schema_version": "ATIF-v1.8", "steps": [oops, {"source": "agent"}]}', "is not valid JSON"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_is_no_transcript_gets_one_line(file, content, complaint):
    file.write_bytes(content)
    with pytest.raises(InputError, match=complaint) as raised:
        read_transcript(file)
    assert str(file) in str(raised.value) and "\n" not in str(raised.value)


def test_a_missing_file_and_a_folder_are_named(file):
    with pytest.raises(InputError, match="No such file"):
        read_transcript(file)
    with pytest.raises(InputError, match="is not a file"):
        read_transcript(file.parent)


@pytest.mark.parametrize(
    ("answer", "failed"),
    [
        ("The path a.py is not an absolute path, it should start with `/`. Maybe you meant /app/a.py?", True),
        ("The parent directory /app/my lib does not exist. Please create it first.", True),
        ("Parameter `file_text` is required for command: create", True),
        ("Your search and replace strings are the same. No changes were made.", True),
        ("File created successfully at: /app/a.py", False),
    ],
)
def test_an_edit_that_swe_agent_refuses_has_failed(file, answer, failed):
    samples.write(file, samples.swe_agent, [("str_replace_editor create a.py", answer, None)])
    assert read_transcript(file).calls[0].failed == failed


def test_open_fences_without_end_are_text(file):
    reply = "a ```bash\n" * 40_000 + "The end."
    file.write_text(json.dumps([*samples.old_mini(COMMANDS)[:3], {"role": "assistant", "content": reply}]))
    assert [step.message for step in read_transcript(file).steps][-1] == reply


def test_a_patched_files_name_may_be_mostly_spaces():
    name = "a" + " " * 1_000_000 + "b"
    assert describe("apply_patch", Node({"input": f"*** Add File: {name} \r\n"})).paths == [name]
