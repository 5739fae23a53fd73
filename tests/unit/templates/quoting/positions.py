"""Places that must take any text: a template, and what it gives with `@` for the value."""

BASH = [
    ("printf %s ${x}", "@"),
    ("printf '<%s>' a${x}b ${x}", "<a@b><@>"),
    ("printf %s 'a ${x} b'", "a @ b"),
    ("printf %s 'a\\${x}'", "a\\@"),
    ('printf %s "a ${x}${x} b"', "a @@ b"),
    ('printf %s "a\\\\${x}"', "a\\@"),
    ("printf %s $'\\t\\x4${x}1\\''", "\t\x04@1'"),
    ('printf %s $"a ${x}"', "a @"),
    ('v=1; printf %s "$v${x}b" $v${x}', "1@b1@"),
    ('v=${x}; w="${x}"; printf %s "$v$w"', "@@"),
    ('f() { local v=${x}; export w="${x}"; printf %s "$v$w"; }; f; unset w', "@@"),
    ('a=(one ${x} # it\'s\n [5]="${x}"); printf "<%s>" "${a[@]}"', "<one><@><@>"),
    ('declare -A m=([k]=${x}); m[a b]=${x}; printf %s "${m[k]}${m[a b]}"', "@@"),
    ("V=${x} printenv V", "@\n"),
    ("for v in ${x} b; do printf '<%s>' \"$v\"; done", "<@><b>"),
    ("cat <<< ${x}", "@\n"),
    ("cat < <(printf %s '${x}')", "@"),
    ("cat <<EOF\n${x}\n'${x}' \"${x}\" $((1+1))\nEOF", "@\n'@' \"@\" 2\n"),
    ("cat <<EOF\nE${x}\n${x}EOF\n# ${x}\nEOF", "E@\n@EOF\n# @\n"),
    ("v=1; cat <<EOF\n$v${x}\na\\\nEOF\n${x}\nEOF", "1@\naEOF\n@\n"),
    ("cat <<'EOF'\n${x}\n$HOME `a` \\${x} \\\nEOF", "@\n$HOME `a` \\@ \\\n"),
    ('cat <<E"O"F\n  EOF\n${x}\nEOF', "  EOF\n@\n"),
    ("cat <<-EOF\n\t${x}\n\t${x}\tb\n\tEOF", "@\n@\tb\n"),
    ("cat <<-\\EOF\n\t${x}\n\tEOF", "@\n"),
    ("cat <<A; cat <<'B' | cat # it's\n${x}\nA\n$${x}\nB\nprintf %s ${x}", "@\n${x}\n@"),
    ("cat <<EOF\n$(printf '<%s>' ${x} '${x}') `printf '<%s>' \"${x}\"`\nEOF", "<@><@> <@>\n"),
    ("v=$(cat <<'EOF'\n${x}) it's\nEOF\n); printf %s \"$v\"", "@) it's"),
    ('printf %s "$(printf "<%s>" "${x}" \'${x}\' ${x})"', "<@><@><@>"),
    ('printf %s "$(echo ")" # )\n)${x}"', ")@"),
    ("printf %s \"$(case a in b) ;; (c|a) printf '<%s>' '${x}';; esac)${x}\"", "<@>@"),
    ('v=`printf "<%s>" "${x}" \'${x}\' ${x}`; printf %s "$v"', "<@><@><@>"),
    ('printf %s "`printf \\"<%s>\\" \\"${x}\\" "${x}"`"', "<@><@>"),
    ('v=`w=\\`printf \'<%s>\' ${x}\\`; printf %s "$w"`; printf %s "$v"', "<@>"),
    ("printf '<%s>' ${none:-${x}} ${none:-'${x}'}", "<@><@>"),
    ('printf %s "${none:-${x}}" "${none:-"a ${x}"}"', "@a @"),
    ("printf %s \"${none:-$(printf '<%s>' '${x}')}\"", "<@>"),
    ("cat <<EOF\n${none:-${x}}\nEOF", "@\n"),
    ('v=${x}.; printf %s "${v#${x}}" "${v/%./${x}}"', ".@@"),
    ("case ${x}. in other) ;; ${x}.) printf yes;; esac", "yes"),
    ("case '=other=' in ${x}) ;; *) printf no;; esac", "no"),
    ('[[ ${x}. == "${x}". && ! =other= == ${x} ]] && printf yes', "yes"),
    ("[[ a${x} =~ ^(b|#|a)${x}$ ]] && printf yes", "yes"),
    ('[ "a${x}" = a${x} ] && printf yes', "yes"),
    ("printf %s a#${x} b$((16#a))${x}", "a#@b10@"),
    ("printf %s $((1 << 2)) ${x}", "4@"),
    ("printf %s $(( $(printf '%.0s1' \"${x}\") + 1 ))", "2"),
    ('f() { printf %s "${x}"; }; export -f f; bash -c f', "@"),
]

PYTHON = [
    *[
        (f"{prefix}{quote}a ${{x}}${{x}}{quote}", "a @@")
        for prefix in ("", "u", "r", "f", "Rf", "fr")
        for quote in ("'", '"', "'''", '"""')
    ],
    ("b'\\x41${x}'.decode()", "A@"),
    ("bR'\\x41${x}'.decode()", "\\x41@"),
    ("'${x}''b'", "@b"),
    ("''r'${x}'", "@"),
    ('"""a"${x}""b"""', 'a"@""b'),
    ("'\\\\${x}\\101${x}'", "\\@A@"),
    ("r'\\d\\'\\\\ C:\\${x}'", "\\d\\'\\\\ C:\\@"),
    ("r'''a\\\n\"${x}'''", 'a\\\n"@'),
    ("f'{{${x}}} {1:>{2}} ${x}{\"#\"}'", "{@}  1 @#"),
    ("f'\\N{DIGIT ONE}${x}{ {1: 2}[1] }'", "1@2"),
    ("rf'\\{1}\\${x}'", "\\1\\@"),
    ("('#' # it's\n '${x}')", "#@"),
    ("'a' if'${x}'==None else'${x}'", "@"),
]

SET = "select current_setting('test.v')"
SQL = [
    ("select '${x}'", "@"),
    ("select 'it''s \\ ${x}${x}'", "it's \\ @@"),
    ("select text'${x}'", "@"),
    ("select concat(N'${x}.')", "@."),
    ("select E'\\'\\\\${x}\\101'", "'\\@A"),
    ("select E'a' -- it's\n'\\'${x}'", "a'@"),
    ("select 'a\\'\n'${x}'", "a\\@"),
    ("select U&'\\0041${x}'", "A@"),
    ("select $$ ${x}$$", " @"),
    ("select $q$'${x}$q$", "'@"),
    ("select /* ' /* \" */ ' */ '${x}' as a$$", "@"),
    ('select json_object_keys(to_json(t)) from (select 1 as "a""${x}") t', 'a"@'),
    ('select json_object_keys(to_json(t)) from (select 1 as U&"a${x}") t', "a@"),
    (f"do $$ begin perform set_config('test.v', '${{x}}', false); end $$; {SET}", "@"),
    (f"do 'begin perform set_config(''test.v'', ''${{x}}'', false); end'; {SET}", "@"),
    (
        "do language plpgsql $body$ begin -- it's\n"
        f"perform set_config('test.v', $q$.${{x}}$q$, false); end $body$; {SET}",
        ".@",
    ),
    (
        "do $$ begin execute 'select set_config(''test.v'', ''${x}'', false)'; end $$; " + SET,
        "@",
    ),
    (
        "create or replace function pg_temp.f() returns text as $$ select '${x}' $$ language sql;"
        "select pg_temp.f()",
        "@",
    ),
    (
        "create or replace function pg_temp.f() returns text language sql as 'select ''${x}''';"
        "select pg_temp.f()",
        "@",
    ),
]

MYSQL = [
    ("select '${x}'", "@"),
    ("select 'it''s ${x}${x}'", "it's @@"),
    ("select _utf8mb4'${x}' 'b'", "@b"),
    ("select '.' # it's\n '${x}'", ".@"),
    ("select /* ' */ concat(1--1, '${x}') as `a``'`", "2@"),
]
DUCKDB = [
    ("select '${x}'", "@"),
    ("select 'it''s \\ ${x}${x}'", "it's \\ @@"),
    ("select E'''\\\\${x}'", "'\\@"),
    ("select $q$'${x}$q$", "'@"),
    ("select /* a /* b */ c */ -- it's\n'${x}'", "@"),
    ('select column_name from (describe select 1 as "a""${x}")', 'a"@'),
]
SQLITE = [
    ("select 'it''s \\ ${x}${x}'", "it's \\ @@"),
    ("select /* /* ' */ '${x}' as [a']", "@"),
    ("select -- it's\n '${x}' as `a'`", "@"),
]
PRQL = [
    ('"${x}"', "@"),
    ("'a\\'\\\\${x}'", "a'\\@"),
    ('"""a"b ${x}."""', 'a"b @.'),
    ("r'\\${x}'", "\\@"),
    ('f"{{${x}}}{n}"', "{@}1"),
    ('case ["${x}" == \'${x}\' => "same", true => "other"]', "same"),
]
