import itertools
import random
import subprocess
import sys

import pytest

from headrace_executor.output.masking import Masker
from headrace_executor.scripts.python_start import (
    LONGEST_REPORT,
    MARK,
    FailureReport,
    python_options,
)


@pytest.fixture
def run(tmp_path):
    def script(text, options=None, file="etl/load.py"):
        (tmp_path / "etl").mkdir(exist_ok=True)
        (tmp_path / file).write_text(text)
        argv = [sys.executable, "-S", *(python_options() if options is None else options)]
        done = subprocess.run([*argv, file, "x"], cwd=tmp_path, capture_output=True)
        report = FailureReport()
        return done.stdout.decode(), report.filter(done.stderr).decode(), report.said(Masker())

    return script


def test_a_script_sees_what_it_would_if_python_ran_it(run, tmp_path):
    script = """
import sys
def f(a: int): ...
print(sorted(globals()), __name__, __file__, sys.argv, sys.path[0], f.__annotations__)
print("logging" in sys.modules)
unclosed = open("left", "w")
unclosed.write("kept")
"""
    assert run(script, options=[]) == run(script)
    assert (tmp_path / "left").read_text() == "kept"


@pytest.mark.parametrize(
    ("setup", "stdout", "stderr"),
    [
        ("", "", "INFO:x:i\nWARNING:x:w\n"),
        ("log.addHandler(logging.NullHandler())", "", "INFO:x:i\nWARNING:x:w\n"),
        ("logging.info('root')", "", "INFO:root:root\nINFO:x:i\nWARNING:x:w\n"),
        ("logging.basicConfig(format='> %(message)s')", "", "> i\n> w\n"),
        ("logging.basicConfig(level='WARNING', format='%(message)s')", "", "w\n"),
        ("logging.basicConfig(level='DEBUG', format='%(message)s')", "", "d\ni\nw\n"),
        ("logging.basicConfig(stream=sys.stdout)", "WARNING:x:w\n", "INFO:x:i\n"),
        ("log.setLevel('ERROR')", "", ""),
    ],
)
def test_info_is_logged_unless_the_script_says_otherwise(run, setup, stdout, stderr):
    start = "import logging, sys\nlog = logging.getLogger('x')\n"
    said = run(f"{start}{setup}\nlog.debug('d'); log.info('i'); log.warning('w')")
    assert said == (stdout, stderr, None)


def test_an_error_names_the_innermost_line_of_the_jobs_own_files(run, tmp_path):
    (tmp_path / "etl").mkdir()
    (tmp_path / "etl/parts.py").write_text("import json\ndef read():\n    json.loads('?')")
    _, stderr, said = run("import parts\nparts.read()")
    assert said.startswith("line 3 of etl/parts.py, in read: json.decoder.JSONDecodeError: Exp")
    assert stderr.startswith('Traceback (most recent call last):\n  File "etl/load.py", line 2')
    assert run("x = 1\nif x", file=".job.py")[2] == "line 2: SyntaxError: expected ':'"
    assert run("raise ExceptionGroup('', [KeyError(1)])")[2] == "line 1 of etl/load.py: KeyError: 1"


def test_a_report_is_found_however_the_stream_is_cut():
    chance = random.Random(1)
    before, after = b"a\x1e b\n\x1ehead", b"last\x1eh"
    whole = before + MARK + b"one\x1ftwo\n" + after
    for _ in range(200):
        cuts = sorted({0, len(whole), *chance.sample(range(len(whole)), 6)})
        report = FailureReport()
        parts = [whole[start:end] for start, end in itertools.pairwise(cuts)]
        assert b"".join(map(report.filter, [*parts, b""])) == before + after
        assert report.said(Masker()) == "one\ntwo"


def test_a_report_that_was_cut_ends_in_no_part_of_a_secret():
    masker, report = Masker(), FailureReport()
    masker.add(["hunter2"])
    report.filter(MARK + b"hunter".rjust(LONGEST_REPORT, b".") + b"\n")
    assert set(report.said(masker)) == {"."}
