"""Parses a reference. The grammar is closed: no part of it is ever given to Python to evaluate."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from headrace.definitions.kinds.workspace import VariableFormat
from headrace.templates import reference_forms
from headrace.templates.errors import ExpressionError, shortened
from headrace.templates.expressions import names, syntax_tree
from headrace.templates.expressions.lexer import Token, string_parts, tokens
from headrace.templates.expressions.syntax_tree import Call, Literal, Node, Parsed, Variable
from headrace.templates.functions import catalog
from headrace.templates.limits import DEEPEST, remembered, too_deep
from headrace.templates.values.conversions import as_number

LONGEST_SOURCE = 250_000
_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(["||", "&&", "== !=", "< > <= >=", "+ -", "* / %"])
    for symbol in symbols.split()
}
_CONSTANTS = {"true": True, "false": False, "null": None}

T = TypeVar("T")


@remembered
def parse(source: str, variable_format: VariableFormat, arithmetic: bool = False) -> Parsed:
    """A reference, or with `arithmetic` the whole value of a number parameter."""
    if len(source) > LONGEST_SOURCE:
        raise ExpressionError(f"an expression has at most {LONGEST_SOURCE:,} characters")
    parser = _Parser(source, variable_format)
    try:
        root = parser.span(0, len(source), True) if arithmetic else parser.reference(0, len(source))
    except RecursionError:
        raise too_deep("the expression is") from None
    return Parsed(root, tuple(parser.variables), tuple(parser.reads))


class _Parser:
    def __init__(self, source: str, variable_format: VariableFormat) -> None:
        self.variables: list[Variable] = []
        self.reads: list[Call] = []
        self._source = source
        self._format = variable_format
        self._ahead: list[Token] = []
        """The tokens to come, the next one last."""
        self._depth = -1

    def reference(self, start: int, end: int) -> Node:
        text = self._source[start:end]
        if text in ("#{", "#[["):
            closer = "}" if text == "#{" else "]]"
            raise ExpressionError(f"it is not closed. End it with {closer}, and check its quotes")
        if text.startswith("#{"):
            return self.span(start + 2, end - 1)
        if text.startswith("#[["):
            return self.span(start + 3, end - 2)
        if text.startswith("$["):
            return self._named(
                names.checked_call, start, text, catalog.SHORT_FORM, (Literal(text),)
            )
        if braced := reference_forms.braced(text, 0, self._format):
            return self._named(names.braced, start, braced[0])
        if quoted := reference_forms.DOLLAR_QUOTED.match(text):
            name = quoted["name"]
            raise ExpressionError(
                f"write $$${{{name}}}$$ for the value, or '{{{name}}}' for that text"
            )
        if operated := reference_forms.OPERATED.match(text):
            raise ExpressionError(
                f"a reference takes no operator or space. Write ${{{operated['name']}}}, or an "
                "expression such as #{StringUtil.defaultIfEmpty(…)}; for the text ${, write $${"
            )
        function = catalog.WORKFLOW_ID if text == "$job_id" else catalog.RUN_ID
        return self._named(names.checked_call, start, text, function, ())

    def span(self, start: int, end: int, nesting: bool = False) -> Node:
        self._ahead += reversed(list(tokens(self._source, start, end, self._format, nesting)))
        node = self._expression()
        self._expect("end", "an operator")
        return node

    def _expression(self) -> Node:
        self._descend()
        branches = []
        node = self._binary(0)
        while mark := self._accept("?"):
            branches.append(syntax_tree.Branch(node, self._expression(), mark.offset))
            self._expect(":")
            node = self._binary(0)
        self._depth -= 1
        return syntax_tree.Choice(tuple(branches), node) if branches else node

    def _binary(self, loosest: int) -> Node:
        node = self._unary()
        while (level := _PRECEDENCE.get(self._ahead[-1].kind, -1)) >= loosest:
            rest = []
            while _PRECEDENCE.get(self._ahead[-1].kind) == level:
                token = self._ahead.pop()
                rest.append(
                    syntax_tree.Operation(token.kind, self._binary(level + 1), token.offset)
                )
            node = syntax_tree.Chain(node, tuple(rest))
        return node

    def _unary(self) -> Node:
        if token := self._accept("-", "!", "empty"):
            self._descend()
            operand = self._unary()
            self._depth -= 1
            return syntax_tree.Operation(token.kind, operand, token.offset)
        start = self._primary()
        steps: list[syntax_tree.Member | Call] = []
        while token := self._accept(".", "["):
            if token.kind == "[":
                steps.append(syntax_tree.Member(self._expression(), token.offset))
                self._expect("]")
                continue
            key = self._key()
            if self._accept("("):
                receiver = Literal(None) if steps else start
                arguments = self._arguments()
                steps.append(
                    self._named(names.method_call, key.offset, receiver, key.text, arguments)
                )
            else:
                steps.append(syntax_tree.Member(Literal(key.text), key.offset))
        return syntax_tree.Access(start, tuple(steps)) if steps else start

    def _primary(self) -> Node:
        token = self._ahead.pop()
        match token.kind:
            case "number":
                return Literal(as_number(Decimal(token.text)))
            case "string":
                return self._string(token)
            case "braced":
                return syntax_tree.Operand(self._inserted(token))
            case "nested":
                node = self.reference(token.offset, token.offset + len(token.text))
                # Arithmetic makes a number of 03, which + would join as text.
                return syntax_tree.Chain(
                    node, (syntax_tree.Operation("*", Literal(1), token.offset),)
                )
            case "word":
                return self._word(token)
            case "(":
                node = self._expression()
                self._expect(")")
                return node
        raise _unexpected(token, "a value")

    def _word(self, token: Token) -> Node:
        name = token.text
        if name in _CONSTANTS:
            return Literal(_CONSTANTS[name])
        if self._is_object(name) and self._accept("."):
            name += "." + self._key().text
        if self._accept("("):
            return self._named(names.function_call, token.offset, name, self._arguments())
        if "." in name:
            return self._named(names.property_of, token.offset, name)
        self.variables.append(Variable((name,), token.offset))
        return self.variables[-1]

    def _is_object(self, name: str) -> bool:
        if name == "Page":
            return any(key.text in reference_forms.PAGE_KEYS for key in self._ahead[-2:-1])
        return name in reference_forms.OBJECTS

    def _arguments(self) -> tuple[Node, ...]:
        arguments: list[Node] = []
        while not self._accept(")"):
            if arguments:
                self._expect(",", ", or )")
            arguments.append(self._expression())
        return tuple(arguments)

    def _string(self, token: Token) -> Node:
        parts = tuple(
            Literal(part) if isinstance(part, str) else self._inserted(part)
            for part in string_parts(token, self._format)
        )
        return parts[0] if len(parts) == 1 else syntax_tree.Interpolation(parts)

    def _inserted(self, token: Token) -> Node:
        node = self._named(names.braced, token.offset, token.text)
        if isinstance(node, syntax_tree.Secret):
            raise ExpressionError("a secret is not allowed in an expression", offset=token.offset)
        return node

    def _named(self, look_up: Callable[..., T], offset: int, *arguments: Any) -> T:
        """Looks a name up, places its mistakes, and notes what it reads."""
        try:
            node = look_up(*arguments, offset)
        except ExpressionError as mistake:
            mistake.offset = offset
            raise
        if isinstance(node, Variable):
            self.variables.append(node)
        elif isinstance(node, Call) and node.function.reads:
            self.reads.append(node)
        return node

    def _key(self) -> Token:
        token = self._ahead.pop()
        if token.kind != "word" and not (token.text.isalpha() and token.kind != "braced"):
            raise _unexpected(token, "a name")
        return token

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise too_deep("the expression is", self._ahead[-1].offset)

    def _accept(self, *kinds: str) -> Token | None:
        return self._ahead.pop() if self._ahead[-1].kind in kinds else None

    def _expect(self, kind: str, wanted: str = "") -> None:
        if not self._accept(kind):
            raise _unexpected(self._ahead[-1], wanted or kind)


def _unexpected(token: Token, wanted: str) -> ExpressionError:
    found = "the expression ends" if token.kind == "end" else f"there is {shortened(token.text)}"
    return ExpressionError(f"{found} where {wanted} should be", offset=token.offset)
