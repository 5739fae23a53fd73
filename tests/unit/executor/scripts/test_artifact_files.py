import glob
import io
import os
import random
from contextlib import contextmanager

import pytest

from headrace.definitions.artifact_patterns import Pattern
from headrace.results.packs import BATCH, LARGEST_KEPT, MOST_ARTIFACTS, Artifact, Unpacker
from headrace_executor.artifacts.keep import chosen, packed, patterns_of, searched_forms
from headrace_executor.artifacts.stamps import require_within_limits, stamps_in
from headrace_executor.errors import JobError
from headrace_executor.runtime.job_files import chunks_of


def write(folder, *paths, data=b"x"):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def kept(folder, *texts, before=None):
    return [file.path for file in chosen(folder, patterns_of(texts), before or {})]


def test_patterns_match_what_pythons_glob_does_with_all_that_is_in_a_folder(tmp_path):
    dice, folders, names = random.Random(1), ["a", "b", ".c"], ["x.csv", "y.txt", ".z.csv"]
    paths = {
        "/".join([*dice.choices(folders, k=dice.randrange(4)), dice.choice(names)])
        for _ in range(80)
    }
    write(tmp_path, *paths)
    parts = ["a", "*", "**", "?", "[ab]", ".*", "*.csv", "x.csv"]
    for _ in range(300):
        text = "/".join([*dice.choices(parts, k=dice.randrange(3)), dice.choice(parts[3:])])
        found = glob.glob(text, root_dir=tmp_path, recursive=True)  # noqa: PTH207
        expected = {p for p in paths if any(f"{p}/".startswith(f"{each}/") for each in found)}
        pattern = Pattern(text)
        assert set(filter(pattern.matches, stamps_in(tmp_path, [pattern]))) == expected, text


def test_everything_leaves_out_what_programs_hide_in_the_home_folder(tmp_path):
    write(tmp_path, ".aws/credentials", "out/.zarray", "a [1].csv")
    assert kept(tmp_path, "./**") == ["a [1].csv", "out/.zarray"]
    assert kept(tmp_path, "a [1].csv") == ["a [1].csv"]


def test_only_what_the_job_wrote_is_kept_and_the_rest_hides_no_pattern_that_misses(tmp_path):
    write(tmp_path, "out/old.csv", "out/changed.csv")
    before = stamps_in(tmp_path, patterns_of(["out"]))
    with pytest.raises(JobError, match=r'"out/changed\.csv" was there before it started'):
        kept(tmp_path, "out/*.csv", before=before)
    write(tmp_path, "out/changed.csv", "out/new.csv", data=b"longer")
    assert kept(tmp_path, "out/*.csv", before=before) == ["out/changed.csv", "out/new.csv"]
    with pytest.raises(JobError, match=r'"out/\*\.json", which matches no file'):
        kept(tmp_path, "out/*.csv", "out/*.json", before=before)


def test_no_link_is_followed_and_no_pipe_is_opened(tmp_path):
    write(tmp_path, "elsewhere/private")
    (folder := tmp_path / "job").mkdir()
    (folder / "file").symlink_to(tmp_path / "elsewhere/private")
    (folder / "out").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "swapped").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(folder / "pipe")
    told = {"file": "is a link", "out/private": "is a link", "pipe": "is a pipe"}
    for path, cause in told.items():
        with pytest.raises(JobError, match=cause):
            kept(folder, path)
        with pytest.raises(JobError, match=r"not a file|cannot read the folder"):
            list(chunks_of(folder, path, 1))  # as if it were put there after the look
    with pytest.raises(JobError, match="cannot read the working folder"):
        kept(tmp_path / "swapped", "private")


@pytest.mark.parametrize("name", ["a\nb", os.fsdecode(b"caf\xe9")])
def test_a_name_that_is_no_text_is_refused(tmp_path, name):
    write(tmp_path, name)
    with pytest.raises(JobError, match="control character, or is not UTF-8"):
        kept(tmp_path, "*")


@pytest.mark.parametrize("text", ["../a", "/etc/passwd", "out/../../a", ".", ""])
def test_a_pattern_stays_in_the_folder_whatever_a_reference_gave(text):
    with pytest.raises(JobError, match=r"leaves the working folder|names no file"):
        patterns_of([text])


def test_the_limits_are_stated():
    with pytest.raises(JobError, match="10,001 artifacts"):
        require_within_limits([Artifact(path="a", size=0)] * (MOST_ARTIFACTS + 1))
    with pytest.raises(JobError, match=r'10 GiB\. The largest is "big"'):
        require_within_limits([Artifact(path="a", size=1), Artifact(path="big", size=LARGEST_KEPT)])


def test_a_secret_is_found_across_chunks_unless_data_could_hold_it_by_chance(tmp_path):
    write(tmp_path, "a", data=bytes(BATCH - 4) + b"p%40ss%2Fword postgres 1234")
    files = chosen(tmp_path, patterns_of(["a"]), {})
    assert list(packed(tmp_path, b"", files, searched_forms(["postgres", "1234"])))
    with pytest.raises(JobError, match='"a" holds a secret'):
        list(packed(tmp_path, b"", files, searched_forms(["p@ss/word"])))


def test_a_pack_gives_each_file_its_bytes_however_it_is_cut():
    dice, found = random.Random(2), {}

    @contextmanager
    def create(artifact):
        yield (file := io.BytesIO())
        found[artifact.path] = file.getvalue()

    def unpack(contents, data):
        found.clear()
        files = [Artifact(path=path, size=len(each)) for path, each in contents.items()]
        with Unpacker(files, create) as unpacker:
            while data:
                unpacker.feed(data[: (size := dice.randrange(9))])
                data = data[size:]
            unpacker.finish()

    for _ in range(200):
        contents = {
            str(n): dice.randbytes(dice.choice([0, 1, 7])) for n in range(dice.randrange(6))
        }
        unpack(contents, b"".join(contents.values()))
        assert found == contents
    for data, cause in ((b"1", "fewer"), (b"123", "more")):
        with pytest.raises(ValueError, match=cause):
            unpack({"a": b"12"}, data)
