import subprocess

import pytest

from headrace.definitions.fields import Language
from headrace.templates.quoting.assembly import live
from headrace.templates.quoting.bash import assigned_names
from tests.unit.templates.quoting.awkward import (
    authors,
    awkward_texts,
    outside,
    pieces_of,
    refusal,
    render,
    secret,
)
from tests.unit.templates.quoting.positions import BASH

INJECTION = "a[$(echo run >&2)]"


@pytest.fixture
def bash(tmp_path):
    def run(script, errors=False):
        (tmp_path / "job.sh").write_bytes(script.encode())
        done = subprocess.run(
            ["bash", "job.sh"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
        )
        assert errors or not done.stderr
        return (done.stderr if errors else done.stdout).decode()

    return run


@pytest.mark.parametrize(("template", "expected"), BASH)
def test_any_outside_text_arrives_exactly(bash, template, expected):
    texts = awkward_texts(seed=template, count=15)
    script = "".join(render("bash", template, outside(text)) + "\nprintf '\\0'\n" for text in texts)
    assert bash(script).split("\0")[:-1] == [expected.replace("@", text) for text in texts]


ARITHMETIC = [
    "echo $(( 10 - ${x} ))",
    "i=10; echo $((i-${x}))",
    'echo "$[ 10 - ${x} ]"',
    'echo $(( 10 - "${x}" ))',
    "echo $(( 10 - ${none:-${x}} ))",
    "(( v = (10 - ${x}) )); echo $v",
    "for ((i = 10 - ${x}; ; )); do echo $i; break; done",
    "i=10; let v=i-${x}; echo $v",
    'builtin let "v = 10 - ${x}"; echo $v',
    "cat <<EOF\n$((10 - ${x}))\nEOF",
    "a=({0..20}); echo ${a[10 - ${x}]}",
    "a[10 - ${x}]=v; echo ${!a[@]}",
    "a=([10-${x}]=v); echo ${!a[@]}",
    "for i in {0..20}; do [[ $((10 - i)) -eq ${x} ]] && echo $i; done",
    'for i in {0..20}; do [[ -n a && ( "${x}" -eq 10-i ) ]] && echo $i; done',
    "declare -i v=10-${x}; echo $v",
    'f() { local -ri "v=${x}"; echo $((10 - v)); }; f',
    "declare -i v; v=${x}; echo $((10 - v))",
]
THROUGH_A_VARIABLE = [
    'v="${x}"; w=$v; echo $((10 - $w))',
    "read -r v <<< ${x}; echo $((10 - v))",
    "for v in ${x}; do let w=10-v; echo $w; done",
    "printf -v v %s ${x}; [[ $v -lt 9 ]] && echo $((10 - v))",
    ": ${v:=${x}}; echo $((10 - v))",
]


@pytest.mark.parametrize("template", ARITHMETIC + THROUGH_A_VARIABLE)
def test_arithmetic_takes_numbers_and_nothing_that_it_would_evaluate(bash, template):
    assert bash(render("bash", template, outside("3"))) == "7\n"
    assert bash(render("bash", template, outside("-3"))) == "13\n"
    for text in (INJECTION, "PATH=0", "other"):
        assert "arithmetic" in refusal("bash", template, outside(text))


@pytest.mark.parametrize("template", ARITHMETIC)
def test_a_leading_zero_does_not_make_a_number_octal(bash, template):
    assert bash(render("bash", template, outside("010"))) == "0\n"


@pytest.mark.parametrize("text", ["", "1.5", "1+1", "9223372036854775808", "9" * 5000, "٣"])
def test_arithmetic_refuses_what_bash_would_get_wrong(text):
    assert "whole number" in refusal("bash", "echo $((${x}))", outside(text))


def test_offsets_and_lengths_are_arithmetic(bash):
    assert bash(render("bash", "v=abcdef; echo ${v:${x}} ${v:1:${x}}", outside("-2"))) == "ef bcd\n"
    assert "arithmetic" in refusal("bash", "echo ${v:0:${x}}", outside(INJECTION))


@pytest.mark.parametrize(
    ("template", "text", "expected"),
    [
        ("echo {1..${x}}", "3", "1 2 3"),
        ("echo {a,${x}}", "b,c", "a b,c"),
        ("echo $((10#${x} + 1))", "08", "9"),
        ('a="${x}"; echo $((16#a)) "$a"', "text", "10 text"),
        ("echo ${x}>f; cat f", "2", "2"),
        ("[ ${x} -eq 3 ] && echo yes", "3", "yes"),
        ('v="${x}"; echo $(( ${#v} + 1 )) ${v:0:2}', "it's", "5 it"),
        ('day="${x}"; echo $(( ${day:0:4} + 1 ))', "2024-03-01T10:00", "2025"),
        ('echo $(( $(date -ud "${x}" +%s) / 86400 ))', "2 Jan 1970", "1"),
        ("declare -A m=([eu-1]=a); echo ${m[${x}]}", "eu-1", "a"),
        ('declare -A m=([a b]=c); k=${x}; echo "${m[$k]}"', "a b", "c"),
        ('trap "echo /tmp/${x}" EXIT', "run-1", "/tmp/run-1"),
        ("export v=${x}; bash -c 'echo \"$v\"'", "a; b", "a; b"),
        ("command -v ${x}", "cd", "cd"),
        ('read -r -p "${x}" v <<< a; echo $v', "Go on? (y/n)", "a"),
        ('printf "${x}\\n"', "it's done", "it's done"),
        ("echo \"${none:-'${x}'}\"", "word", "'word'"),
        ("echo $( (echo ${x}) )", "a;b", "a;b"),
        ("v=$(cat <<EOF\na\nEOF\n) && echo $v ${x}", "a;b", "a a;b"),
        ("shopt -s extglob\ncase a in @(#|${x})) echo yes;; esac", "a", "yes"),
    ],
)
def test_ordinary_uses_of_outside_values_work(bash, template, text, expected):
    assert bash(render("bash", template, outside(text))) == expected + "\n"


@pytest.mark.parametrize(
    "template",
    [
        "${x}",
        '"${x}" a',
        "./${x}.sh",
        "A=1 2>f ${x}",
        "true && ${x}",
        "if ! ${x}; then :; fi",
        "f() { ${x}; }",
        "function f { time -p ${x}; }",
        "echo $(${x}) ",
        "echo `${x}`",
        "exec -c ${x}",
        "case a in a) ${x};; esac",
        "for v do ${x}; done",
        "${none:-${x}}",
        "v${x}=1",
    ],
)
def test_outside_text_never_chooses_the_command(template):
    assert "`choices`" in refusal("bash", template, outside("true"))


def test_a_choice_may_be_the_command(bash):
    assert bash(render("bash", "${x} a", outside("echo", chosen=True))) == "a\n"


@pytest.mark.parametrize(
    "template",
    [
        "export ${x}",
        'declare "${x}=1"',
        "read -r ${x}",
        "unset ${x}",
        "printf -v ${x} a",
        "[[ -v ${x} ]]",
        "test -v ${x}",
        "[ ${x} ${x} ]",
        "declare -n v=${x}",
        "v=${x}; echo ${!v}",
        "declare -A m; echo ${m[${x}]}",
        'declare -a v="${x}"',
        'v=(); declare v="${x}"',
        "echo a >&${x}",
        'eval "echo ${x}"',
        "trap 'echo ${x}' EXIT",
        "/bin/bash -ec 'echo ${x}'",
        "cat <<${x}\na\n",
        "echo \"${none:-'${x}'}\"",
        "echo `cat <<'EOF'\n${x}\nEOF\n`",
        "cat <<'THE END'\n${x}\nTHE END",
    ],
)
def test_text_that_bash_would_read_again_is_refused(template):
    assert refusal("bash", template, outside(INJECTION)).startswith("${x} ")


def test_a_value_cannot_become_an_option_of_printf():
    assert "printf '%s'" in refusal("bash", 'printf "${x}" a', outside("-v" + INJECTION))


@pytest.mark.parametrize(
    "template",
    [
        "echo \\${x}",
        'echo "\\${x}"',
        "echo $'\\${x}'",
        "cat <<E\n\\${x}\nE",
        'echo `echo "\\\\${x}"`',
    ],
)
def test_a_backslash_before_a_reference_is_refused(template):
    assert "follows a backslash" in refusal("bash", template, outside("a"))


def test_a_dollar_before_a_reference_is_refused():
    assert "follows a $" in refusal("bash", "echo ${y}${x}", outside("a"), y=authors("$"))


def test_nul_is_refused():
    assert "NUL" in refusal("bash", 'echo "${x}"', outside("a\0b"))


def test_a_megabyte_arrives(bash):
    text = "it's a line\n" * 87_000
    script = render("bash", "printf %s ${x} '${x}' $'${x}'; cat <<'E'\n${x}\nE", outside(text))
    assert bash(script) == text * 4 + "\n"


def test_errors_keep_the_authors_line_numbers(bash):
    template = "#!/bin/bash\n: '${x}'\n: <<'EOF'\n${x}\nEOF\nmissing-command"
    script = render("bash", template, outside("a\nb\n"))
    assert script.startswith("#!/bin/bash\n")
    assert "line 6: missing-command" in bash(script, errors=True)


def test_an_authors_value_is_code_when_bare_and_exact_in_quotes(bash):
    script = render("bash", "printf '<%s>' ${x} \"${x}\"", authors("a 'b c' $((1+1))"))
    assert bash(script) == "<a><b c><2><a 'b c' $((1+1))>"


def test_a_bare_secret_is_one_word(bash):
    assert bash(render("bash", "printf '<%s>' ${x}", secret("a b;'$("))) == "<a b;'$(>"


def test_a_quote_that_an_authors_value_opens_holds_for_what_follows(bash):
    values = {"y": authors('"'), "z": authors("$((1))")}
    script = render("bash", 'printf %s ${y}${z} ${x}"', outside("'\"$(a)"), **values)
    assert bash(script) == "$((1)) '\"$(a)"


def test_an_authors_value_can_make_what_follows_arithmetic():
    assert "arithmetic" in refusal("bash", "${y} v=${x}", outside(INJECTION), y=authors("let"))


def test_references_in_comments_are_left_alone():
    template = "# ${y}\necho a#${x} '#${x}' $(: # it's ${y}\n) ;# ${y}"
    found = live(pieces_of("bash", template), Language.BASH)
    assert [reference.source for reference in found] == ["${x}", "${x}"]
    assert render("bash", template, authors("1"), y=None) == template.replace("${x}", "1")


def test_nesting_has_a_limit():
    assert "64 deep" in refusal("bash", "echo " + '"$(echo ' * 500 + "${x}", outside("a"))


def test_assigned_names_are_those_that_the_script_sets():
    script = """
        a=1; b+=2; c[0]=3; d=(4)
        export e=5 only_exported; local -r f="${x}"
        for g in 1; do read -r -p prompt h i; done
        passed=1 command; echo argument=1 "$(j=1)"  # comment=1
        cat <<EOF\ntext=1\nEOF
    """
    assert assigned_names(pieces_of("bash", script)) == set("abcdefghij")
