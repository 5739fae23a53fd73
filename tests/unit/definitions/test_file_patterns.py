import random
import re

import pytest

from headrace.definitions.file_patterns import FilePattern, escaped, is_pattern, pattern_fault
from headrace.definitions.kinds.file import closest_root, roots_of

MARKERS = "_SUCCESS .a.csv.crc a.csv.tmp a.csv.PART a.csv.filepart ~$a.xlsx in_$folder$"


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("in/*.csv", "in/a.csv in/A.CSV in/a.b.csv", "in/a.csv.gz in/x/a.csv inn/a.csv in/.a.csv"),
        ("in/a*", "in/a in/ab", "in/Ab in/a/b in/a.tmp"),
        ("in/", "in/a in/x/y/a in/_day=1/a", "in inn/a in/_temporary/0/a in/.staging/a"),
        ("in/**/*.csv", "in/a.csv in/x/y/a.csv", "in/x/a.txt in/x.tmp/a.csv"),
        ("in/day=*/a.csv", "in/day=1/a.csv", "in/day=1/b.csv in/day=1/x/a.csv in/x/a.csv"),
        ("*.csv", "a.csv", "in/a.csv"),
        ("in/[1]?{a}*", "in/[1]?{a}.csv", "in/1xa.csv"),
        ("in/a[*]*", "in/a*b", "in/ab"),
        ("in/_*.csv", "in/_a.csv", "in/a.csv"),
        ("in/*.tmp", "in/a.tmp", "in/.a.tmp"),
        ("_in/.x/*", "_in/.x/a", "_in/.x/_a"),
        ("in/caf\u00e9*", "in/caf\u00e9.csv in/cafe\u0301.csv", "in/cafe.csv"),
        ("sftp://HOST:22/in/*", "sftp://host/in/a", "sftp://host:2/in/a"),
    ],
)
def test_a_pattern_takes_these_files_and_no_others(pattern, matching, others):
    pattern = FilePattern(pattern)
    paths = f"{matching} {others}".split()
    assert list(filter(pattern.matches, paths)) == matching.split()
    assert all(path.startswith(pattern.start) for path in matching.split())


def test_markers_and_unfinished_files_are_read_only_by_their_own_name():
    for name in MARKERS.split():
        assert not FilePattern("in/").matches(f"in/{name}")
        assert FilePattern(f"in/{name}").matches(f"in/{name}")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("s3://lake/in/**.csv", "** within a name"),
        ("s3://*/a", "bucket or host"),
        ("s3://lake", "must be s3://"),
        ("s3://lake/in/../*", "must be s3://"),
        ("sftp://me:secret@host/*", "no password"),
        ("gs://lake/*", "must be s3://"),
        ("a/b/*.csv", "GROUP/NAME"),
        ("/", "GROUP/NAME"),
    ],
)
def test_a_faulty_pattern_is_explained(text, fault):
    assert fault in pattern_fault(text)


def test_sound_patterns_have_no_fault():
    texts = ("in/", "**", "in/**/*.csv", "s3://lake/", "sftp://me@host:2/~/a #1 +%.csv")
    assert list(map(pattern_fault, texts)) == [None] * len(texts)


def test_matching_agrees_with_a_regular_expression_and_escaped_text_matches_only_itself():
    rng = random.Random(1)

    def name(letters):
        return re.sub(r"\*+", "*", "".join(rng.choices(letters, k=rng.randint(1, 3))))

    for _ in range(3000):
        parts = [rng.choice([name("ab*"), name("a*"), "**"]) for _ in range(rng.randint(0, 2))]
        parts.append(name("ab*"))
        path = "/".join(name("ab") for _ in range(rng.randint(1, 3)))
        expression = "".join(
            "(?:[^/]+/)*" if part == "**" else part.replace("*", "[^/]*") + "/" for part in parts
        )
        expected = bool(re.fullmatch(expression, path + "/"))
        assert FilePattern("/".join(parts)).matches(path) == expected, (parts, path)
        odd = name("[]*a") + name("[]*a")
        assert (is_pattern(escaped(odd)), FilePattern(escaped(odd)).path) == (False, odd)


def test_a_path_may_name_the_user_to_choose_among_accounts_on_one_server():
    roots = [*roots_of("sftp://a:pw@Host:22/My%20files?quiet_for=1"), *roots_of("sftp://b@host")]
    assert closest_root("sftp://HOST/My files/x", roots) == "sftp://host/My files/"
    assert closest_root("sftp://b@host/My files/x", roots) == "sftp://b@host/"
    assert closest_root("sftp://host.example/x", roots) is None
