from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import xor

import orjson

from headrace.broker.messages import LARGEST_MESSAGE
from headrace.runs.errands import SeenMarks, mark_of
from headrace_executor.jobs.errands.find_arrivals import MOST_MARKS, MOST_NEW, arrival_of, compare
from headrace_executor.places.place import ListedFile

NOW = datetime(2027, 1, 4, tzinfo=UTC)
OLD = NOW - timedelta(days=400)


def listing(*files):
    return {mark_of(file.path, file.version, file.modified): file for file in files}


def test_only_the_first_look_goes_by_a_files_date():
    files = listing(ListedFile("s3://b/old", 1, OLD, "1"), ListedFile("s3://b/new", 1, NOW, "1"))
    first, new = compare(files, SeenMarks(), NOW + timedelta(seconds=0.5))
    assert [file.path for file in new] == ["s3://b/new"] and len(first.old) == 1
    assert compare(files, SeenMarks(), None).candidates[0].path == "s3://b/old"


def test_a_file_that_comes_back_is_not_new_but_one_that_is_written_again_is():
    file = ListedFile("s3://b/a", 1, OLD, "1")
    (mark,) = files = listing(file)
    assert compare({}, SeenMarks(present=[mark]), None)[0].gone == [mark]
    found, new = compare(files, SeenMarks(gone=[mark]), None)
    assert (found.old, new) == ([mark], [])
    again = file._replace(modified=NOW)
    found, new = compare(listing(again), SeenMarks(present=[mark]), None)
    assert (found.gone, new) == ([mark], [again])


def test_many_files_are_told_in_parts_that_each_fit_in_a_message():
    old = (ListedFile(f"s3://b/{n}", 1, OLD, "1") for n in range(MOST_MARKS + 50))
    new = [ListedFile(f"s3://b/{n:é>300}", 1, NOW, '"e"' * 12) for n in range(MOST_NEW + 50)]
    files, seen, taken, is_first = listing(*old, *new), SeenMarks(), [], True
    while reduce(xor, seen.present, 0) != reduce(xor, files):
        found, candidates = compare(files, seen, NOW if is_first else None)
        found.new = list(map(arrival_of, candidates))
        assert len(orjson.dumps(found.model_dump())) < LARGEST_MESSAGE * 7 // 8
        seen.present += [*found.old, *(each.mark for each in found.new)]
        taken, is_first = taken + candidates, is_first and found.has_more_marks
    assert sorted(taken) == sorted(new)
