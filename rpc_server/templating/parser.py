"""Jinja's parser, made to read one tag at a time, with the statements that dbt adds."""

from __future__ import annotations

from typing import Any

from jinja2 import nodes
from jinja2.lexer import Token, TokenStream
from jinja2.parser import Parser

_REFUSED = {
    **dict.fromkeys(("include", "import", "from", "extends", "block"), "templates share code through macros"),
    "autoescape": "SQL is not escaped as HTML",
}
_BARE = frozenset({"break", "continue", "else"})
_SEPARATORS = frozenset({"comma", "colon", "rparen", "rbracket", "rbrace", "variable_end", "block_end"})


class TagParser(Parser):
    """Parses one tag. A block's opening tag gives the block's node, with an empty body."""

    def __init__(self, tokens: list[Token]) -> None:
        # Jinja looks at the token after a body to see whether an `else` follows.
        self.stream = TokenStream([*tokens, Token(len(tokens) - 1, "name", "endfor")], None, None)
        self.name = self.filename = None
        self._is_output = tokens[-1].type == "variable_end"

    def parse_tag(self) -> tuple[str, nodes.Node | None]:
        """Return the tag's keyword and its node. A tag that is only a keyword, or is unknown, has no node."""
        if self._is_output:
            return "{{", self._closed(self.parse_tuple(), "variable_end")
        if self.stream.current.type != "name":
            self.fail("tag name expected")
        keyword = self.stream.current.value
        if keyword in _REFUSED:
            self.fail(f"{{% {keyword} %}} is not supported: {_REFUSED[keyword]}.")
        if keyword in _STATEMENTS:
            return keyword, _STATEMENTS[keyword](self)
        if keyword in _BARE or keyword.startswith("end"):
            next(self.stream)
            if keyword == "else":
                self.stream.skip_if("colon")
            self.stream.expect("block_end")
        return keyword, None

    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        """Parse an expression. Most are one operand, which need not go down through every level of precedence."""
        stream, first = self.stream, self.stream.current
        if first.value != "not":
            operand = super().parse_unary()
            if stream.current.type in _SEPARATORS:
                return operand
            stream.push(stream.current)
            stream.current = Token(first.lineno, "operand", operand)  # type: ignore[arg-type]
        return super().parse_expression(with_condexpr)

    def parse_unary(self, with_filter: bool = True) -> Any:
        return next(self.stream).value if self.stream.current.type == "operand" else super().parse_unary(with_filter)

    def parse_statements(self, end_tokens: tuple[str, ...], drop_needle: bool = False) -> list[nodes.Node]:
        self.stream.skip_if("colon")
        self.stream.expect("block_end")
        return []

    def parse_signature(self, node: nodes.Macro | nodes.CallBlock) -> None:
        """Parse a macro's parameters as Jinja does, but allow a type on each, which dbt reads and does not enforce."""
        node.args, node.defaults = [], []
        self.stream.expect("lparen")
        while self.stream.current.type != "rparen":
            if node.args:
                self.stream.expect("comma")
            parameter = self.parse_assign_target(name_only=True)
            if self.stream.skip_if("colon"):
                self.parse_postfix(self.parse_primary())
            if self.stream.skip_if("assign"):
                node.defaults.append(self.parse_expression())
            elif node.defaults:
                self.fail("non-default argument follows default argument")
            node.args.append(parameter)
        self.stream.expect("rparen")

    def _closed(self, node: nodes.Node, closer: str = "block_end") -> nodes.Node:
        self.stream.expect(closer)
        return node

    def _set(self) -> nodes.Node:
        node = self.parse_set()
        return self._closed(node) if isinstance(node, nodes.Assign) else node

    def _do(self) -> nodes.Node:
        next(self.stream)
        return self._closed(self.parse_tuple())

    def _print(self) -> nodes.Node:
        return self._closed(nodes.Concat(self.parse_print().nodes, lineno=0))

    def _condition(self) -> nodes.Node:
        next(self.stream)
        node = self.parse_tuple(with_condexpr=False)
        self.parse_statements(())
        return node

    def _named(self) -> nodes.Macro:
        next(self.stream)
        return nodes.Macro(self.parse_assign_target(name_only=True).name, [], [], [], lineno=0)

    def _docs(self) -> nodes.Node:
        node = self._named()
        self.parse_statements(())
        return node

    def _materialization(self) -> nodes.Node:
        node = self._named()
        while self.stream.skip_if("comma"):
            option = self.parse_assign_target(name_only=True)
            if option.name not in ("default", "adapter", "supported_languages"):
                self.fail(f"materialization {node.name!r} received unknown argument {option.name!r}.", option.lineno)
            if option.name != "default":
                self.stream.expect("assign")
                value = self.parse_expression()
                if option.name == "supported_languages":
                    node.args, node.defaults = [option], [value]
        self.parse_statements(())
        return node


_STATEMENTS = {
    "if": TagParser._condition,
    "elif": TagParser._condition,
    "for": TagParser.parse_for,
    "set": TagParser._set,
    "do": TagParser._do,
    "print": TagParser._print,
    "with": TagParser.parse_with,
    "call": TagParser.parse_call_block,
    "filter": TagParser.parse_filter_block,
    "macro": TagParser.parse_macro,
    "test": TagParser.parse_macro,
    "materialization": TagParser._materialization,
    "docs": TagParser._docs,
    "snapshot": TagParser._docs,
}
