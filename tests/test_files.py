import codecs
import gzip
import json
import lzma
import os
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from donegate import InputError
from donegate.files import LARGEST_DATA, LARGEST_TEXT, parse_json, parse_toml, read_records, read_text
from tests.support.fuzz import mutated

PATCH = "--- a/café\n+++ b/café\n@@ -1 +1 @@\n-a\r\n+b\u2028\r\n"
RECORDS = [{"instance_id": name, "model_patch": PATCH} for name in "ab"]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n\n" for record in RECORDS)


@pytest.fixture
def saved(write):
    return lambda content, name="my fïle": write({name: content}) / name


def records(path):
    return [record for _, record in read_records(path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(saved, encoding, end):
    assert read_text(saved(f"café{end}{end}🙂{end}".encode(encoding))) == "café\n\n🙂\n"
    for text in (LINES, json.dumps(RECORDS, indent=1)):
        assert records(saved(text.replace("\n", end).encode(encoding))) == RECORDS


def test_a_patch_in_a_script_keeps_its_own_crlf(saved):
    script = f"git apply <<'END'\n{PATCH}END\n"
    assert read_text(saved(script)) == read_text(saved(script.replace("\n", "\r\n"))) == script


def test_files_that_were_joined_with_their_marks(saved):
    assert records(saved(LINES.encode("utf-8-sig") * 2)) == RECORDS * 2


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("one\ncafé\n".encode("cp1252"), "line 2: this is not UTF-8 text; save the file as UTF-8"),
        (codecs.BOM_UTF16_LE + b"a", "line 1: this is not UTF-16 text"),
        (b"one\n" + "two\n".encode("utf-16-le"), "line 2: it has a null byte"),
    ],
)
def test_what_is_not_text_is_named(saved, content, complaint):
    with pytest.raises(InputError, match=f"my fïle: {complaint}"):
        read_text(saved(content))


@pytest.mark.parametrize(
    ("parse", "text", "complaint"),
    [
        (parse_toml, "a = 1\nb =\xa02", r"line 2, column 4), at '\xa0' (no-break space)"),
        (parse_toml, "a = “x”", "at '“' (left double quotation mark)"),
        (parse_toml, "a = " + "1" * 5000, "f: a number in it has too many digits"),
        (parse_json, "\n// why\n{}", "f: line 2: this is not valid JSON: Expecting value, at '/'"),
    ],
    ids=range(4),
)
def test_what_stopped_the_parser_is_named(parse, text, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        parse(text, "f")


@pytest.mark.parametrize("depth", [101, 300_000])
@pytest.mark.parametrize(
    ("parse", "make"),
    [
        (parse_json, lambda n: "[" * n + "]" * n),
        (parse_toml, lambda n: "a = " + "[" * (n - 1) + "]" * (n - 1)),
        (parse_toml, lambda n: "a." * (n - 1) + "a = 1"),
        (parse_toml, lambda n: "[" + "'a' . " * (n - 2) + "a]"),
        (parse_toml, lambda n: "a = { b = 1, " + '"\\"".' * (n - 2) + "a = 1 }"),
    ],
)
def test_nesting_has_a_limit(parse, make, depth):
    assert parse(make(100), "f")
    with pytest.raises(InputError, match="f: it is nested more than 100 levels deep"):
        parse(make(depth), "f")


@pytest.mark.parametrize("depth", [100, 300_000])
def test_a_record_that_is_too_deep_is_named(saved, depth):
    with pytest.raises(InputError, match="line 2: it is nested more than 100"):
        records(saved('{}\n{"a": ' + "[" * depth + "]" * depth + "}"))


@pytest.mark.parametrize(
    ("read", "limit", "said"), [(read_text, LARGEST_TEXT, "16 MiB"), (records, LARGEST_DATA, "4 GiB")]
)
def test_size_has_a_limit(saved, read, limit, said):
    os.truncate(path := saved(""), limit + 1)
    with pytest.raises(InputError, match=f"my fïle: it holds more than {said}, which is the limit"):
        read(path)


@pytest.mark.parametrize(("name", "pack"), [("a.gz", gzip.compress), ("a.XZ", lzma.compress)])
def test_a_packed_file_is_unpacked_only_up_to_the_limit(saved, name, pack):
    assert records(saved(pack(LINES.encode()), name)) == RECORDS
    with pytest.raises(InputError, match="more than 16 MiB"):
        read_text(saved(pack(b" " * 2**20) * 10_000, name))
    with pytest.raises(InputError, match="ended before the end"):
        read_text(saved(pack(LINES.encode())[:-9], name))


def test_a_pipe_is_read_but_not_waited_for(tmp_path):
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(LINES.encode())
        assert records(Path(f"/dev/fd/{reading}")) == RECORDS
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="nothing was written to this pipe"):
        read_text(tmp_path / "pipe")


def test_no_device_is_read_but_the_empty_one():
    assert read_text(Path(os.devnull)) == ""
    with pytest.raises(InputError, match="this is a device"):
        read_text(Path("/dev/zero"))


def test_a_damaged_file_gives_tables_or_a_message(saved):
    chance, toml = random.Random(0), 'a = "é"\n[b.c]\nd = [1, { e = 2020-01-01 }]\nf = """\n"""\n'
    for _ in range(300):
        with suppress(InputError):
            assert isinstance(parse_toml(mutated(toml, chance), "f"), dict)
        with suppress(InputError):
            data = mutated(LINES, chance).encode(chance.choice(["utf-8", "utf-16"]), "surrogatepass")
            assert all(isinstance(record, dict) for record in records(saved(data)))
