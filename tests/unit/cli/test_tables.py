import pytest

from headrace_cli.terminal.tables import show_table


def padded(*numbers):
    return [each.ljust(each.index(".") + 19, "0") for each in numbers]


@pytest.mark.parametrize(
    ("declared", "values", "shown"),
    [
        ("DECIMAL(38,18)", padded("3.5", "-14.25"), ["  3.50", "-14.25"]),
        ("Decimal(76, 30)", [*padded("100."), None, "***"], [" 100", "NULL", " ***"]),
        ("DECIMAL(38,18)", ["3.5" + "0" * 17, "0." + "0" * 17 + "1"], None),
        ("decimal(8,2)", ["5.00", "7.00"], None),
        ("numeric", padded("3.5"), None),
        ("VARCHAR", padded("3.5"), None),
        ("DECIMAL(38,18)", [], None),
    ],
)
def test_a_long_decimal_is_shown_without_its_padding_and_loses_no_digit(
    capsys, declared, values, shown
):
    show_table([{"name": "n", "type": declared}], [[value] for value in values])
    assert capsys.readouterr().out.splitlines()[1:] == (shown or values)
