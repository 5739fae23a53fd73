"""The fast way through plain blocks of CSV, compressed files, and exact files."""

import csv
import gzip
import io
import random
from collections import Counter

import pytest

from headrace_executor.rows import compression
from headrace_executor.rows.compression import zstd
from headrace_executor.rows.exact_files import header_line
from headrace_executor.sheets.cells import SheetError
from headrace_executor.sheets.files.csv import text
from headrace_executor.sheets.files.csv.shapes import BlockMatcher
from tests.support.workbooks import xlsx

WORDS = ["Ann", "Smith, Bo", "Zoë", "a;b|c", 'say "hi"', "東京", "C:\\new", "x #1", "a\tb", "\\N"]
USUAL = {
    "integer": lambda pick: str(pick.randint(-999, 10 ** pick.randint(3, 15) - 1)),
    "text": lambda pick: pick.choice(WORDS[: pick.choice([2, 10])]) + pick.choice(["", " 7"]),
    "decimal": lambda pick: f"{pick.uniform(-50, 9000):.{pick.choice([2, 2, 7])}f}",
    "float": lambda pick: repr(pick.random() * 10.0 ** pick.choice([0, 0, 3, -7])),
    "date": lambda pick: f"2027-{pick.randint(1, 12):02}-{pick.randint(1, 28):02}",
    "timestamp": lambda pick: f"2027-03-04 10:{pick.randint(10, 59)}:00{pick.choice(['', '.25'])}",
    "instant": lambda pick: f"2027-03-04T10:{pick.randint(10, 59)}:00{pick.choice(['Z', '+02'])}",
    "boolean": lambda pick: pick.choice(["true", "false"]),
    "zip": lambda pick: f"{pick.randrange(30000):05}",
    "version": lambda pick: f"{pick.randint(1, 3)}.{pick.randint(1, 9)}",
    "nothing": lambda pick: "",
}
ODD = [
    *("", "", " ", " x", "x\u00a0", "e\u0301", "two\nlines", "two\r\nlines", "a\rb", "\0", '"'),
    *("NA", "#N/A", "-1", "Total", "ИТОГО", "East total", "合計", "007", "1,5", "1.234", "1.10"),
    *("(1)", "$5", "1e+20", "0.30000000000000004", "1.0", "13/04/2027", "2027-02-31", "c0", "NaN"),
]
ODD_LINES = ["", ",", '"open', '"a"b', '12"', "Source: us", "\r", "Total,1"]
KEYS = [
    *({}, {}, {}, {"empty": ["NA", "-1"]}, {"trim": False}, {"keep_totals": True}),
    *({"exact": True}, {"exact": True, "empty": ["NA"]}, {"quotes": False}),
    *({"decimal_mark": ","}, {"decimal_mark": "."}, {"date_format": "yyyyMMdd"}),
    *(
        {"keeps_text": True} | keys
        for keys in [{}] * 5 + [{"empty": ["NA", "-1"]}, {"empty": [""]}]
    ),
    {"keeps_text": True, "quotes": False},
]


def random_file(pick):
    kinds, delimiter = pick.choices(list(USUAL), k=pick.randint(1, 4)), pick.choice(",,,;\t|")
    names, end = [f"c{at}" for at in range(len(kinds))], pick.choice(["\n", "\r\n"])
    gaps = [pick.choice([0, 0, 0.2, 0.7]) for _ in kinds]
    rows = [
        [
            "" if pick.random() < gap else USUAL[kind](pick)
            for kind, gap in zip(kinds, gaps, strict=True)
        ]
        for _ in range(60)
    ]
    for _ in range(pick.choice([0, 1, 1, 3])):
        pick.choice(rows)[pick.randrange(len(kinds))] = pick.choice(ODD)
    if pick.random() < 0.05:
        rows[pick.randrange(60)] = names
    file, quoting = io.StringIO(), pick.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end)
    odd_at = pick.randrange(400)
    for at, row in enumerate([names, *rows]):
        writer.writerow(row)
        file.write((pick.choice(ODD_LINES) + end) * (at == odd_at))
    into = {
        name: pick.choice(
            [kind if kind not in ("zip", "version", "nothing") else "decimal", "text"]
        )
        for name, kind in zip(names, kinds, strict=True)
    }
    keys = pick.choice(KEYS) | {"into": pick.choice([None, into]), "scale": pick.choice([None, 2])}
    return file.getvalue().removesuffix(pick.choice(["", end])), keys | {"delimiter": delimiter}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "FIRST_BLOCK", 40)
    monkeypatch.setattr(text, "BLOCK", 120)


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 5000), marks=pytest.mark.wide)]
)
@pytest.mark.timeout(900)
def test_plain_blocks_give_just_what_reading_each_cell_gives(
    read, small_blocks, monkeypatch, seeds
):
    match, counts = BlockMatcher.match, Counter()

    def counted(*given):
        counts["plain" if (block := match(*given)) else "doubtful"] += 1
        return block

    def outcome(data, keys, way):
        monkeypatch.setattr(BlockMatcher, "match", way)
        try:
            return read(data, **keys)
        except SheetError as error:
            counts["refused"] += 1
            return str(error), error.row, error.column

    for seed in seeds:
        data, keys = random_file(random.Random(seed))
        assert outcome(data, keys, counted) == outcome(data, keys, lambda *_: None), seed
    assert counts["plain"] > counts["doubtful"] > 0
    assert 0 < counts["refused"] < len(seeds)


def test_rows_and_their_numbers_are_whole_wherever_a_block_ends(read, refusal, small_blocks):
    rows = [[f"n{n}", f'{n}"', f"one\ntwo, {'x' * n}\r\nthree"] for n in range(150)]
    data = "a,b,c\n" + "".join(f'{a},{b},"{c}"\n' for a, b, c in rows)
    assert read(data).rows == rows
    assert "row 452: it has 2 fields" in refusal(data + "x,y\nx,y,z\n")


def test_a_total_below_plain_blocks_is_left_out(read, small_blocks):
    data = "name,n\n" + "".join(f"item {n},{n}.25\n" for n in range(400)) + "Total,79900.00\n"
    assert (len((found := read(data)).rows), found.kinds) == (400, ["text", "decimal"])
    assert "Left out row 402, a total" in found.log


PACKERS = pytest.mark.parametrize("pack", [gzip.compress, zstd.compress], ids=["gzip", "zstd"])


@PACKERS
def test_a_compressed_file_is_read_with_all_its_members(read, pack):
    rows = [["Zoë", "1"], ["Bo", "5"]]
    data = "name,n\nZoë,1\nBo,5\n".encode()
    assert read(pack(data[:10]) + pack(b"") + pack(data[10:])).rows == rows
    assert read(pack(xlsx([["name", "n"], *rows]))).rows == rows


@PACKERS
def test_a_compressed_file_that_is_cut_off_anywhere_is_refused(refusal, pack):
    data = pack(b"name,n\n" + b"".join(b"x,%d\n" % n for n in range(300)))
    for length in (5, len(data) // 2, len(data) - 4, len(data) - 1):
        assert "it is cut off or damaged" in refusal(data[:length])
    assert "it is cut off or damaged" in refusal(data + b"x,1\n")


def test_a_changed_byte_in_a_gzip_file_is_noticed(refusal):
    data = gzip.compress(b"name,n\n" + b"Ann,1\n" * 50_000 + b"Bo,2\n", compresslevel=0)
    assert "it is cut off or damaged (CRC" in refusal(data.replace(b"Bo,2", b"Bo,3"))


@PACKERS
def test_a_file_that_unpacks_past_the_limit_is_refused(refusal, monkeypatch, pack):
    monkeypatch.setattr(compression, "ALWAYS_UNPACKED", 1_000_000)
    assert "100 times its size" in refusal(pack(b"name,n\n" + b"\n" * 3_000_000))


def test_an_endless_line_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(text, "LONGEST_LINE", 1000)
    assert "a line of more than 1,000 characters" in refusal(gzip.compress(b"a" * 2000))


def test_a_file_with_headraces_header_is_read_exactly(read):
    lines = [" a ,10,1.234", '"",20,', ",,", "#N/A,0,2.000", "e\u0301,0,", "last,7,3.1"]
    found = read("\r\n".join([header_line(["name", "n", "2027"]), *lines]))
    assert found[:2] == (["name", "n", "2027"], ["text", "integer", "decimal"])
    assert found.rows == [
        [" a ", "10", "1.234"],
        ["", "20", None],
        [None, None, None],
        ["#N/A", "0", "2.000"],
        ["e\u0301", "0", None],
        ["last", "7", "3.1"],
    ]


@pytest.mark.parametrize(
    "header", ["name,n", '"name","n"', '"name",n', 'name,"all n"', '"the name","all n"']
)
def test_other_programs_quotes_do_not_make_a_file_exact(read, header):
    data = f"{header}\r\n a ,10\r\nb,25\r\nTotal,35\r\n"
    assert read(data).rows == [["a", "10"], ["b", "25"]]
    assert read(data, exact=True).rows == [[" a ", "10"], ["b", "25"], ["Total", "35"]]


@pytest.mark.parametrize(
    "rows", ["a,10 b,25 Total,35", "a,10 , b,25 Total,35 ,", "Total,35 a,10 b,25"]
)
def test_a_header_like_headraces_lets_no_total_pass_as_data(read, refusal, rows):
    data = "\r\n".join(['"ID",Net amount', *rows.split(), ""])
    assert '"Total" could start a total or a row of data' in refusal(data)
    assert read(data, exact=False).rows == [["a", "10"], ["b", "25"]]
    assert len(read(data, exact=True).rows) == len(rows.split())


def test_kept_text_is_as_the_file_has_it_and_other_values_are_as_people_mean_them(read):
    lines = ['" a ", 10 ,2027-01-31 ', '"","",""', ' b,"", 2027-02-01', ",7,", "", '"",8,']
    lines += [' "c, d",9,', "#N/A,1,", "e\u0301,2,", " ,3,"]
    data = "\r\n".join([" name ,n,day", *lines])
    found = read(data, keeps_text=True)
    assert found[:2] == (["name", "n", "day"], ["text", "integer", "date"])
    assert found.rows[:2] == [[" a ", "10", "2027-01-31"], [" b", None, "2027-02-01"]]
    assert [row[0] for row in found.rows[2:]] == [None, "", "c, d", "#N/A", "e\u0301", " "]
    assert read(data, keeps_text=True, empty=[""]).rows[3][0] is None
    alone = read('name\n""\nx\n\n" "\ny\n""\n', keeps_text=True, header_row=1)
    assert alone.rows == [[""], ["x"], [" "], ["y"], [""]]


def test_a_workbooks_text_can_be_kept_too(read):
    data = xlsx([["name", "n"], [" a ", " 1 "], [" ", 2], ["b", " "]])
    assert read(data, keeps_text=True).rows == [[" a ", "1"], [" ", "2"], ["b", None]]
    assert read(data).rows == [["a", "1"], [None, "2"], ["b", None]]


def test_what_people_would_read_as_a_number_is_text_in_an_exact_file(read):
    found = read('a,b,c\n$5,"1,234",01/02/2027\n', exact=True)
    assert (set(found.kinds), found.rows) == ({"text"}, [["$5", "1,234", "01/02/2027"]])
    assert read('a\n\n""\nx\n', exact=True).rows == [[None], [""], ["x"]]
