"""Real bash, with the prelude that jobs get."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace_executor.scripts.script_output import failure
from headrace_executor.scripts.strict_bash import MARK, StrictBash, with_last_line_ended


@pytest.fixture
def outcome(tmp_path):
    def run(script):
        strict = StrictBash(script, ".job.sh")
        (tmp_path / ".job.sh").write_text(strict.text)
        env = {"PATH": "/usr/bin:/bin"}
        done = subprocess.run(["bash", ".job.sh"], cwd=tmp_path, env=env, capture_output=True)
        said = (strict.filter(done.stderr) + strict.filter(b"")).decode().splitlines()
        strict.watch(done.stdout)
        if done.returncode:
            return failure(done.returncode, said, ".job.sh", strict)
        return strict.skipped() or done.stdout.decode().strip()

    return run


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("#!/bin/bash\n\nfalse\necho on", "1: line 3"),
        ("echo why >&2\n(exit 4)", "4: line 2: why"),
        ("printf why >&2; false", "1: line 1: why"),
        ("true\necho rm -r /data/${dya}/", "1: line 2: dya: unbound variable"),
        ("f() {\n  echo $dya\n}\nf", "1: line 2: dya: unbound variable"),
        ("f() {\n  false\n  true\n}\nf", "1: line 2, in f, called from line 5"),
        ("f() {\n  false\n}\nf >log 2>&1", "1: line 2, in f, called from line 4"),
        ("f() { return 3; }\nf", "3: line 2"),
        ("IFS=$'\\n'\nfalse | cat", "1: line 2, a pipeline with the statuses 1 | 0"),
        ("seq 2 | while read -r n; do\n  false\n  true\ndone", "1: line 2"),
        ("(\n  false\n  true\n)", "1: line 2"),
        ("true\nrows=$(false)", "1: line 2"),
        ("exec 2>&1\ntrap 'echo bye' EXIT\nfalse", "1: line 3"),
        ("echo false > lib\n. ./lib", "1: line 1 of ./lib, called from line 2"),
        ("true\nwhile read -r n; do :; done < none", "1: line 2: none: No such file or directory"),
        ("set -x\nfalse", "1: line 2: + false"),
        ("trap 'false' EXIT\ntrue\nfalse", "1: line 3"),
        ("n=0; ((n++))", "1: line 1. Arithmetic that gives 0 has status 1: write n=$((n + 1))"),
        (
            "read -rd '' a <<<b",
            "1: line 1. read has status 1 at the end of its input: add || true",
        ),
        (
            "echo a | grep -q b",
            "1: line 1, a pipeline with the statuses 0 | 1. "
            "grep has status 1 if it finds nothing. If that may be, add || true",
        ),
        ("set +e\nfalse\nexit 5", "5"),
        ("cat <(false)\nexit 1", "1"),
        ("exec 253>&-\n(exit 6)", "6"),
        ("echo )", "2: line 1: syntax error near unexpected token `)'\nline 1: `echo )'"),
    ],
)
def test_a_failure_stops_the_script_and_is_placed(outcome, script, error):
    assert outcome(script) == f"exit status {error}"


@pytest.mark.parametrize(
    "script",
    [
        "set +e\nfalse\necho on",
        "set +e\necho $((1 / 0))\necho on",
        "set +euo pipefail\nfalse | true\necho on$none",
        "false || true; if false; then :; fi; ! true; echo on",
        "if ((08)); then :; fi; echo on",
        "echo 'false; false | true; echo on$none' > child; bash child",
        "{ yes on || [ $? = 141 ]; } | head -1",
        "[ $LINENO = 1 ] && [ $0 = $BASH_SOURCE ] && echo on",
    ],
)
def test_a_failure_that_is_handled_stops_nothing(outcome, script):
    assert outcome(script) == "on"


@pytest.mark.parametrize("script", ["yes | head -1", "first=$(yes | head -1)"])
def test_status_141_is_explained(outcome, script):
    error = outcome(script)
    assert error.startswith("exit status 141: line 1")
    assert "SIGPIPE" in error


@pytest.mark.parametrize("line", ["m=08; n=$((m + 1))", "echo $((1 / 0))", "a=b; : ${a:1:-5}"])
@pytest.mark.parametrize("first", ["true # set +e", "exec 2>&1", "set +e; false; set -e"])
def test_an_error_that_bash_passes_over_is_a_failure(outcome, first, line):
    assert outcome(f"{first}\n{line}\necho on").startswith("line 2: bash could not work out")


def test_so_is_an_unset_variable_in_a_substitution(outcome):
    assert outcome("echo /data/$(echo $dya)/").startswith("line 1: dya: unbound variable")


def test_so_is_a_here_document_that_takes_in_the_commands_after_it(outcome):
    assert outcome("true\ncat <<E\n  a\n  E\necho on").startswith("line 2: the here-document")
    assert outcome("cat <<E\non") == "on"


@pytest.mark.parametrize(
    ("test", "answer"),
    [
        ("seq 200000 | grep -q 1", "yes"),
        ("seq 200000 | grep -q x", "no"),
        ("first=$(seq 200000 | grep -m 1 7) && [ $first = 7 ]", "yes"),
        ("! seq 200000 |& LC_ALL=C grep -Fxq 1 2>/dev/null # why\n", "no"),
        ("seq 200000 |\n  head -1 | grep --quiet \\\n 1", "yes"),
        ("for n in 1 2; do seq 200000; done | grep -q 1", "yes"),
        ("has() { seq 200000 | grep -qe $1; }; has 1", "yes"),
        ("[ $(seq 200000 | grep -q 1 && echo a) ]", "yes"),
        ("(case a in a) seq 200000 | grep -q 1;; esac)", "yes"),
        ("{ seq 200000; false; } | grep -q 1", "no"),
        ("[ \"$(echo 'a | grep -q b' | wc -c)\" = 14 ]", "yes"),
        ("[ `echo a | grep -q a && echo b` = b ]", "yes"),
        ("false || grep -q a <<<a", "yes"),
        ("yes | grep -q y || [ $? = 141 ]", "yes"),
        ("while true; do echo y; done | grep -q y || [ $? = 141 ]", "yes"),
    ],
)
def test_a_quiet_grep_answers_rightly_however_much_follows_its_match(outcome, test, answer):
    assert outcome(f"if {test}\nthen echo yes; else echo no; fi") == answer


@pytest.mark.parametrize(
    ("script", "end"),
    [
        ("while IFS= read -r line; do :; done", "\n"),
        ("read -p 'Sure? ' answer", "\n"),
        ("sha256sum # then read it", ""),
        ("read -rd '' all", ""),
        ("read -r a <<<b; cat", ""),
    ],
)
def test_input_gets_a_last_newline_only_for_read(script, end):
    assert with_last_line_ended("a\nb", script) == f"a\nb{end}"


@given(
    st.lists(st.sampled_from([b"a", b"\n", b"\x1e", b"\x1ehead", None]), max_size=8),
    st.integers(1, 30),
)
def test_reports_and_nothing_else_are_taken_out_wherever_the_stream_is_cut(parts, size):
    stream = b"".join(part or MARK + b"0 7 0 1 <> .job.sh\n" for part in parts)
    strict = StrictBash("", ".job.sh")
    chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
    assert b"".join(map(strict.filter, [*chunks, b""])) == b"".join(filter(None, parts))
    assert strict.explained(1, "") == ("line 7" if None in parts else "")


def test_what_bash_skips_in_a_sourced_file_fails_the_script_too(outcome, tmp_path):
    (tmp_path / "lib.sh").write_text("n=08\nfor i in 1; do echo $((n + 1)); done\ntrue\n")
    error = outcome('source "$(dirname "$0")/lib.sh"\necho on')
    assert error.startswith("line 2 of ./lib.sh: bash could not work out a number")
    assert outcome("bash lib.sh\necho on") == outcome("set +e; . lib.sh\necho on") == "on"
