import pytest

from headrace.templates.render.renderer import Renderer
from tests.unit.templates.scopes import failure, given, scope, text

DOCUMENT = '{"a": {"b": [1, 2.50, null]}, "empty": "", "1": "one", "big": 1e3}'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (r"""'\\ \' \" \n \d'""", "\\ ' \" \n \\d"),
        (r'''"\\"" + 'x' + "\\""''', '"x"'),
        ("'$${n} ${n}'", "${n} 4"),
        ("2/3", "0.6666666666666666666666666667"),
        ("1000000000000000000000000000.5 + 0", "1000000000000000000000000000"),
        ("1000000000000000000000000001.5 + 0", "1000000000000000000000000002"),
        ("-7 % 3", "-1"),
        ("1" + "0" * 40 + " % 7", "4"),
        ("-0 * 1.0", "0"),
        ("100 * 100", "10000"),
        ("'5' - '-2' * - -2", "9"),
        ("1 + 2 < 4 == true && !false || 1/0", "true"),
        ("false ? 1 : true ? 2 : 3", "2"),
        ("true ? false ? 1 : 2 : 3", "2"),
        ("'true' and 'false'", "false"),
        ("'true' == true", "false"),
        ("'1.0' == 1 && 'x' != 1 && null != ''", "true"),
        ("'Z' < 'a' && '\uffff' < '😀'", "true"),
        ("${yes} && ${n} == 4 && ${yyyy} + 1 == 2025", "true"),
        ("'at ' + Job.planTime", "at 2024-03-01 02:30:00"),
        ("JSONUtil.parse('[1, [2]]') == JSONUtil.parse('[1.0, [2]]')", "true"),
        ("JSONUtil.parse('[1]') == JSONUtil.parse('[true]')", "false"),
        ("JSONUtil.parse(doc).a", '{"b":[1,2.5,null]}'),
        ("JSONUtil.parse(doc).a.b['1']", "2.5"),
        ("JSONUtil.parse(doc)[1] + JSONUtil.parse(doc).big", "one1000"),
        ("empty JSONUtil.parse(doc).empty && empty JSONUtil.parse(doc).absent", "true"),
        ("empty JSONUtil.parse('{}') && !empty false && !empty ' '", "true"),
        ("JSONUtil.path(JSONUtil.parse(doc), \"$['a'].b[-2]\")", "2.5"),
        ("JSONUtil.path('[5]', '[0]') + JSONUtil.path('1', '$')", "6"),
        ("empty JSONUtil.path(doc, 'a.b[3]') && empty JSONUtil.path(doc, 'a[0]')", "true"),
        ("JSONUtil.toString(Job.planTime)", '"2024-03-01 02:30:00"'),
        ("if_then(true, 1, 1/0)", "1"),
        ("get_regex_default_value(1/0, '(', 'x')", "x"),
        ("get_json_value(doc, 'a', 1/0)", '{"b":[1,2.5,null]}'),
        ("get_table_value('[[\"id\"],[7]]', 0, 1)", "id"),
        ("get_regex_value('é=深圳;', '=(\\pL+)')", "深圳"),
        ("empty Event.data && empty Event.id && empty Job.eventData", "true"),
    ],
)
def test_an_expression_gives(expression, expected):
    assert text(f"#{{{expression}}}", **given(n="4", yes="true", doc=DOCUMENT)) == expected


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("#{^}", "ends where a value should be"),
        ("x ^#[[1", "not closed"),
        ("#{1 ^= 1}", "compare with =="),
        ("#{1 + ^“a”}", "straight quotes"),
        ("#{1^e3}", "where an operator should be"),
        ("#{true ? 1^}", "where : should be"),
        ("a\n#{1 + 1 ^/ 0}", "division by zero"),
        ("#{empty ^dya}", 'Did you mean "day"?'),
        ("^${yyyyMMdd}", 'write "yyyymmdd"'),
        ("^${item}", "for_each"),
        ("#{false ? ^Job.plantime : 1}", 'Did you mean "Job.planTime"?'),
        ("#{Evn.^get('a')}", 'Did you mean "Env.get"?'),
        ("#{false && 'a'.^lenght()}", 'Did you mean "length"?'),
        ("#{^Job.planTime()}", "without ()"),
        ("#{^DateUtil.now}", "is a function"),
        ("#{^StringUtil.left('a')}", "takes 2 arguments, not 1"),
        ("#{'a'.^trim(1)}", "takes 0 arguments, not 1"),
        ("#{^get_json_default_value('{}', 'a')}", "takes 3 arguments"),
        ("#{get_json_default_value(^nothing, 'a', 1)}", "no parameter"),
        ("#{false ? ^${secret.key} : 1}", "not allowed in an expression"),
        ("#{'a^${{ secret.key }}'}", "not allowed in an expression"),
        ("^${jobs.a.rows}", "${jobs.NAME.output}"),
        ("^${qing.current_dat}", 'Did you mean "qing.current_date"?'),
        ("#{null.^a}", "null has no keys"),
        ("#{^!1}", "true or false is needed"),
        ("#{false ^|| 'yes'}", "true or false is needed"),
        ("#{Job.planTime ^< '2025'}", "a number is needed"),
        ("#{'٣' ^* 1}", "a number is needed"),
        ("#{^StringUtil.length(Job.planTime)}", "a string is needed"),
        ("#{^JSONUtil.parse('[NaN]')}", "not JSON"),
        ("^#{JSONUtil.parse('\"\\ud800\"')}", "surrogate"),
        *((f"#{{^JSONUtil.path('1', '{p}')}}", "a path is") for p in ("$..a", "a.*", "[a]", "a.")),
        ("#{^get_regex_value('b', '(a)?b')}", "finds nothing"),
        ("#{^get_table_value('[[null]]', 0, 1)}", "no value there"),
        ("#{^Job.getRunningData('load')}", "no function"),
    ],
)
def test_an_error_says_what_is_wrong_and_points_at_it(marked, message):
    error = failure(marked.replace("^", ""), workflow={"day": "mon"})
    assert message in str(error)
    assert error.offset == marked.index("^")


def test_an_error_names_its_reference():
    assert str(failure("a #{1} #{2/0}")) == "#{2/0}: division by zero"


def test_the_dlf_format_holds_inside_an_expression():
    settings = {"variable_format": "${dlf.}", "workflow": {"n": "4"}}
    assert text("#{'${n}' + ${dlf.n} + n}", **settings) == "${n}44"
    assert "${dlf.name}" in str(failure("#{${n}}", **settings))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("'😀é'.length()", 2),
        ("'\x01 a\u2003 '.trim()", "a\u2003"),
        ("'Straße'.toUpperCase()", "STRASSE"),
        ("'ß'.equalsIgnoreCase('SS')", False),
        ("'abc'.indexOf('', 9)", 3),
        ("'abab'.indexOf('a', -5)", 0),
        ("'abab'.lastIndexOf('ab', 1)", 0),
        ("'abab'.lastIndexOf('a', -1)", -1),
        ("'abc'.startsWith('b', 1)", True),
        ("'abc'.substring(3)", ""),
        ("'ab'.replace('', '-')", "-a-b-"),
        ("'a'.equals(null)", False),
        ("'a'.concat(1.50).endsWith('5')", True),
        ("(120).length()", 3),
        ("Job.planTime.after(add_day(now(), -1))", True),
        ("JSONUtil.parse('{\"a\":1}').size()", 1),
        ("JSONUtil.parse('[]').isEmpty()", True),
        ("StringUtil.split(' a\\tb\xa0c ')", ["a", "b\xa0c"]),
        ("StringUtil.split('a b', '')", ["a b"]),
        ("StringUtil.split(null, ',')", None),
        ("StringUtil.join(JSONUtil.parse('[1,null,\"a\"]'), '-')", "1--a"),
        ("StringUtil.substring('abc', -9, -1)", "ab"),
        ("StringUtil.left('abc', -1)", ""),
        ("StringUtil.right('abc', 0)", ""),
        ("StringUtil.substringBefore('abc', '')", ""),
        ("StringUtil.substringBefore('abc', null)", "abc"),
        ("StringUtil.substringAfter('abc', '')", "abc"),
        ("StringUtil.substringAfter('abc', null)", ""),
        ("StringUtil.substringAfterLast('abc', 'x')", ""),
        ("StringUtil.substringBetween('|a|b|', '|')", "a"),
        ("StringUtil.substringBetween('|a|', '|', null)", None),
        ("StringUtil.getDigits('a٣²1')", "٣1"),
        ("StringUtil.replace('aaa', 'a', 'b', 2)", "bba"),
        ("StringUtil.replace('aaa', 'a', null)", "aaa"),
        ("StringUtil.remove('banana', 'an')", "ba"),
        ("StringUtil.removeStart('aab', 'a')", "ab"),
        ("StringUtil.removeEnd('abb', null)", "abb"),
        ("StringUtil.rightPad('a', 3, '')", "a  "),
        ("StringUtil.repeat('?', ', ', 3)", "?, ?, ?"),
        ("StringUtil.repeat('a', -1)", ""),
        ("StringUtil.strip('\u2003a\xa0')", "a\xa0"),
        ("StringUtil.strip(' a ', '')", " a "),
        ("StringUtil.trim(null)", None),
        ("StringUtil.capitalize('ßa') + StringUtil.capitalize('ǆa')", "ßaǅa"),
        ("StringUtil.upperCase('a') + StringUtil.lowerCase('B')", "Ab"),
        ("StringUtil.reverse('a😀')", "😀a"),
        ("StringUtil.indexOf(null, 'a') + StringUtil.lastIndexOf('aba', 'a')", 1),
        ("StringUtil.countMatches('aaaa', 'aa') + StringUtil.countMatches('a', '')", 2),
        ("StringUtil.isEmpty(null) && StringUtil.isNotEmpty(' ')", True),
        ("StringUtil.isNotBlank('\xa0')", True),
        ("StringUtil.equals(null, null) && StringUtil.startsWith(null, null)", True),
        ("StringUtil.contains(null, null) || StringUtil.endsWith('a', null)", False),
        ("StringUtil.equalsIgnoreCase('İ', 'i')", True),
        ("StringUtil.defaultString(null) + StringUtil.defaultIfEmpty(' ', 'x')", " "),
        ("StringUtil.defaultIfBlank(' ', 'x')", "x"),
    ],
)
def test_methods_and_string_util_behave_as_in_java(call, expected):
    result = Renderer(scope()).json(f"#{{{call}}}")
    assert (result, type(result)) == (expected, type(expected))


NUMERALS = {"n": "4", "ten": "10", "month": "05", "word": "eu"}


@pytest.mark.parametrize(
    "expression",
    [
        *("n + 1", "1 + n", "1 + 2 + n", "n + ten", "${month} + 1", "${month} + ${month}"),
        *("Job.getParam('n') + 1", "Job.getPlanTime('yyyy') + 1", "ten > n", "n <= ten"),
        "Job.getParam('n') + Job.getParam('ten')",
        """JSONUtil.parse('{"a": "7"}').a + n""",
    ],
)
def test_a_number_held_as_text_is_never_silently_joined_or_ordered_as_text(expression):
    assert "a * 1" in str(failure(f"#{{{expression}}}", **given(**NUMERALS)))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("n * 1 + month * 1", "9"),
        ("${n} + ${ten}", "14"),
        ("concat(n, 1)", "41"),
        ("'' + n + 1", "41"),
        ("n + '1'", "41"),
        ("(n < 10 ? '0' : '') + ${n}", "04"),
        ("word + n + 1", "eu41"),
        ("Job.getPlanTime('yyyy') + month", "202405"),
        ("month < ten", "true"),
        ("ten * 1 > n", "true"),
        ("'' + ten > n", "false"),
    ],
)
def test_a_sum_or_a_join_that_is_plainly_meant_works(expression, expected):
    assert text(f"#{{{expression}}}", **given(**NUMERALS)) == expected
