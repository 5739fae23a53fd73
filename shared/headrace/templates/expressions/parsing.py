"""What does a reference say? A closed grammar: nothing of it ever reaches Python's own."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from headrace.definitions.workspace import VariableFormat
from headrace.templates import forms
from headrace.templates.expressions import naming, nodes
from headrace.templates.expressions.data import as_number
from headrace.templates.expressions.nodes import Call, Literal, Node, Parsed, Variable
from headrace.templates.expressions.tokens import Token, string_parts, tokens
from headrace.templates.functions import catalog
from headrace.templates.limits import DEEPEST, remembered, too_deep
from headrace.templates.mistakes import Mistake, shortened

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
        raise Mistake(f"an expression has at most {LONGEST_SOURCE:,} characters")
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
            raise Mistake(f"it is not closed. End it with {closer}, and check its quotes")
        if text.startswith("#{"):
            return self.span(start + 2, end - 1)
        if text.startswith("#[["):
            return self.span(start + 3, end - 2)
        if text.startswith("$["):
            return self._named(
                naming.checked_call, start, text, catalog.SHORT_FORM, (Literal(text),)
            )
        if braced := forms.braced(text, 0, self._format):
            return self._named(naming.braced, start, braced[0])
        if quoted := forms.DOLLAR_QUOTED.match(text):
            name = quoted["name"]
            raise Mistake(f"write $$${{{name}}}$$ for the value, or '{{{name}}}' for that text")
        if operated := forms.OPERATED.match(text):
            raise Mistake(
                f"a reference takes no operator or space. Write ${{{operated['name']}}}, or an "
                "expression such as #{StringUtil.defaultIfEmpty(…)}; for the text ${, write $${"
            )
        function = catalog.WORKFLOW_ID if text == "$job_id" else catalog.RUN_ID
        return self._named(naming.checked_call, start, text, function, ())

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
            branches.append(nodes.Branch(node, self._expression(), mark.offset))
            self._expect(":")
            node = self._binary(0)
        self._depth -= 1
        return nodes.Choice(tuple(branches), node) if branches else node

    def _binary(self, loosest: int) -> Node:
        node = self._unary()
        while (level := _PRECEDENCE.get(self._ahead[-1].kind, -1)) >= loosest:
            rest = []
            while _PRECEDENCE.get(self._ahead[-1].kind) == level:
                token = self._ahead.pop()
                rest.append(nodes.Operation(token.kind, self._binary(level + 1), token.offset))
            node = nodes.Chain(node, tuple(rest))
        return node

    def _unary(self) -> Node:
        if token := self._accept("-", "!", "empty"):
            self._descend()
            operand = self._unary()
            self._depth -= 1
            return nodes.Operation(token.kind, operand, token.offset)
        start = self._primary()
        steps: list[nodes.Member | Call] = []
        while token := self._accept(".", "["):
            if token.kind == "[":
                steps.append(nodes.Member(self._expression(), token.offset))
                self._expect("]")
                continue
            key = self._key()
            if self._accept("("):
                receiver = Literal(None) if steps else start
                arguments = self._arguments()
                steps.append(
                    self._named(naming.method_call, key.offset, receiver, key.text, arguments)
                )
            else:
                steps.append(nodes.Member(Literal(key.text), key.offset))
        return nodes.Access(start, tuple(steps)) if steps else start

    def _primary(self) -> Node:
        token = self._ahead.pop()
        match token.kind:
            case "number":
                return Literal(as_number(Decimal(token.text)))
            case "string":
                return self._string(token)
            case "braced":
                return nodes.Operand(self._inserted(token))
            case "nested":
                node = self.reference(token.offset, token.offset + len(token.text))
                # Arithmetic makes a number of 03, which + would join as text.
                return nodes.Chain(node, (nodes.Operation("*", Literal(1), token.offset),))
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
        if name in forms.OBJECTS and self._accept("."):
            name += "." + self._key().text
        if self._accept("("):
            return self._named(naming.function_call, token.offset, name, self._arguments())
        if "." in name:
            return self._named(naming.property_of, token.offset, name)
        self.variables.append(Variable((name,), token.offset))
        return self.variables[-1]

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
        return parts[0] if len(parts) == 1 else nodes.Interpolation(parts)

    def _inserted(self, token: Token) -> Node:
        node = self._named(naming.braced, token.offset, token.text)
        if isinstance(node, nodes.Secret):
            raise Mistake("a secret is not allowed in an expression", offset=token.offset)
        return node

    def _named(self, look_up: Callable[..., T], offset: int, *arguments: Any) -> T:
        """Looks a name up, places its mistakes, and notes what it reads."""
        try:
            node = look_up(*arguments, offset)
        except Mistake as mistake:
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


def _unexpected(token: Token, wanted: str) -> Mistake:
    found = "the expression ends" if token.kind == "end" else f"there is {shortened(token.text)}"
    return Mistake(f"{found} where {wanted} should be", offset=token.offset)
