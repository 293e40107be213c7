"""Arithmetic as people type it, read into a tree. The text is never executed.

Python's own parser will not do: it rejects `2n` and `ln n`, and gives `^` the wrong precedence.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

from .errors import InputError

MAX_LENGTH = 400
MAX_DEPTH = 40

CLOCKS = {"n": "n", "N": "n", "k": "n", "t": "t", "episode": "episode", "episodes": "episode", "ep": "episode"}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_CONDITIONS = (*COMPARISONS, "and", "or")
_ARITY = dict.fromkeys(["exp", "log", "log2", "log10", "sqrt", "floor", "ceil", "abs", "sin", "cos"], 1)
_ARITY |= dict.fromkeys(["min", "max", "pow", "mod", "eq"], 2) | {"clip": 3}
_SYNONYMS = {"ln": "log", "ceiling": "ceil", "minimum": "min", "maximum": "max", "power": "pow"}
_INFIX = {"pow": "^", "mod": "%", "eq": "=="}
_KEYWORDS = ("if", "else", "and", "or", "otherwise")
_CONSTANT = re.compile(r"(?:[^\W\d_]|alpha|beta|gamma|omega|tau|lambda|kappa|eta|eps|epsilon|decay)(?:_?\d+|_\w+)?")
_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[^\W\d]\w*|//|[<>=!]=|\S")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿᵏᵗ", "0123456789-+nkt")
_SYMBOLS = str.maketrans(
    dict(zip("−–·×⋅÷{}[]₀", "--***/()()0", strict=True))
    | {"≤": "<=", "≥": ">=", "√": " sqrt ", "π": " pi ", "γ": "gamma", "½": "(1/2)", "⅓": "(1/3)", "⅔": "(2/3)"}
    | {"⌊": " floor(", "⌋": ")", "⌈": " ceil(", "⌉": ")"}
)
_REWRITES = (
    (r"^\s*(?:lambda\s+\w+\s*:|(?:alpha|α|epsilon|eps|ε|a|lr)(?:_?\w|\(\w\))?\s*=(?!=))", ""),
    (r"\b(?:np|numpy|math)\.", ""),
    (r"\b[nN](?:_t)?\(\s*s\s*(?:,\s*a\s*)?\)", "n"),
    (r"(?<![^\W\d])([nkt])(log|ln)", r"\1 \2"),
    (r"\*\*", "^"),
    (r",\s*(else|otherwise)\b", r" else"),
)


class Node(NamedTuple):
    """An operator or function with its operands. A "number" holds a Fraction, and a "name" a string."""

    op: str
    args: tuple[Any, ...]

    @property
    def children(self) -> tuple["Node", ...]:
        return () if self.op in ("number", "name") else self.args

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> frozenset[str]:
        return frozenset(part.args[0] for part in self.walk() if part.op == "name")

    def replace(self, values: dict[str, "Node"]) -> "Node":
        if self.op == "name":
            return values.get(self.args[0], self)
        return node(self.op, *(child.replace(values) for child in self.args)) if self.children else self

    def __str__(self) -> str:
        return _written(self)[0]


def node(op: str, *args: Any) -> Node:
    return Node(op, args)


def number(value: int | str | Fraction) -> Node:
    return node("number", Fraction(value))


def parse(text: str) -> Node:
    """The tree of an expression, or an InputError that says what could not be read."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a schedule may have at most {MAX_LENGTH} characters; this one has {len(text)}")
    return _Parser(text).whole()


def _tokens(text: str) -> list[tuple[str, bool]]:
    """Each token, and whether a space precedes it."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿᵏᵗ]+", lambda raised: f"^({raised[0].translate(_SUPERSCRIPTS)})", text)
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return [(found[0], text[found.start() - 1].isspace()) for found in _TOKEN.finditer(text)]


def _depth(tree: Node) -> int:
    return 1 + max(map(_depth, tree.children), default=0)


class _Parser:
    """Recursive descent: one method for each level of precedence, loosest first."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens, self.at, self.depth = text, [*_tokens(text), ("", False)], 0, 0

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"cannot read the schedule {self.text!r}: {cause}")

    @property
    def next(self) -> str:
        return self.tokens[self.at][0]

    def take(self, *wanted: str) -> str:
        token = self.next if self.next in wanted else ""
        self.at += bool(token)
        return token

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.unexpected(repr(wanted))

    def unexpected(self, wanted: str) -> NoReturn:
        hint = " (write decimals with a point)" if self.next == "," else ""
        self.fail(f"expected {wanted}, found {repr(self.next) if self.next else 'the end'}{hint}")

    def whole(self) -> Node:
        tree = self.expression()
        if self.next:
            self.unexpected("an operator")
        if _depth(tree) > MAX_DEPTH:
            self.fail(f"it has more than {MAX_DEPTH} levels")
        self.check_kinds(tree, condition=False)
        return tree

    def check_kinds(self, tree: Node, condition: bool) -> None:
        if (tree.op in _CONDITIONS) != condition:
            self.fail(f"{tree} stands where a {'condition such as n < 100' if condition else 'number'} belongs")
        for place, child in enumerate(tree.children):
            self.check_kinds(child, tree.op in ("and", "or") or (tree.op == "if" and place == 0))

    def expression(self) -> Node:
        value = self.chain(0)
        if not self.take("if"):
            return value
        condition = self.chain(0)
        self.expect("else")
        return node("if", condition, value, self.expression())

    def chain(self, level: int) -> Node:
        levels = (("or",), ("and",), (*COMPARISONS, "="), ("+", "-"))
        if level == len(levels):
            return self.product()
        left = self.chain(level + 1)
        while op := self.take(*levels[level]):
            left = node("==" if op == "=" else op, left, self.chain(level + 1))
        return left

    def product(self) -> Node:
        left = self.juxtaposed()
        while op := self.take("*", "/", "//", "%"):
            right = self.juxtaposed(divisor=op != "*")
            left = node("floor", node("/", left, right)) if op == "//" else node(op, left, right)
        return left

    def juxtaposed(self, divisor: bool = False) -> Node:
        """`2n` binds tighter than division, as in print, so `1/2n` is 1/(2*n)."""
        left = self.factor()
        while self.next not in _KEYWORDS and re.match(r"[^\W\d]|\(", self.next):
            spaced = self.tokens[self.at][1]
            if self.next in ("even", "odd", "is"):
                self.take("is")
                return self.parity(left)
            right = self.factor()
            if divisor and spaced:
                self.fail(f"is {right} in the denominator? Put brackets round the denominator, or write * before it")
            left = node("*", left, right)
        return left

    def parity(self, of: Node) -> Node:
        word = self.take("even", "odd") or self.unexpected("'even' or 'odd'")
        return node("==", node("%", of, number(2)), number(int(word == "odd")))

    def factor(self) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"it has more than {MAX_DEPTH} levels")
        if sign := self.take("+", "-"):
            value = node("neg", self.factor()) if sign == "-" else self.factor()
        else:
            value = self.atom()
            value = node("^", value, self.factor()) if self.take("^") else value
        self.depth -= 1
        return value

    def atom(self) -> Node:
        token = self.next
        if self.take("(", "|"):
            inner = self.expression()
            self.expect(")" if token == "(" else "|")
            return inner if token == "(" else node("abs", inner)
        if token in ("even", "odd"):
            return self.parity(node("name", "n"))
        if re.match(r"\.?[0-9]", token):
            if len(token.lower().partition("e")[2].lstrip("+-0")) > 2:
                self.fail(f"{token} is out of range (1e-99 to 1e99)")
            return number(self.take(token))
        if token in _KEYWORDS or not re.match(r"[^\W\d]", token):
            self.unexpected("a number, a name or '('")
        return self.named(self.take(token))

    def named(self, word: str) -> Node:
        function = _SYNONYMS.get(word.lower(), word.lower())
        if function in _ARITY:
            return self.call(function)
        if function == "piecewise":
            return self.piecewise()
        if word in CLOCKS:
            return node("name", CLOCKS[word])
        if word in ("e", "E", "pi"):
            return node("pi") if word == "pi" else node("exp", number(1))
        if self.next == "(" and not self.tokens[self.at][1]:
            self.fail(f"there is no function {word!r}. The functions are ln, {', '.join(_ARITY)}; write * to multiply")
        if not _CONSTANT.fullmatch(word):
            self.fail(f"unknown name {word!r}. Use n (visits), t (steps), episode, gamma, or a letter for a constant")
        return node("name", word)

    def call(self, function: str) -> Node:
        if _ARITY[function] == 1 and self.take("^"):  # log^2(n)
            exponent = self.atom() if self.next != "^" else self.unexpected("an exponent")
            return node("^", self.call(function), exponent)
        if not self.take("("):  # ln n
            args = [self.factor()]
        else:
            args = [self.expression()]
            while self.take(","):
                args.append(self.expression())
            self.expect(")")
        return self.applied(function, args)

    def applied(self, function: str, args: list[Node]) -> Node:
        if function == "log" and len(args) == 2:
            if args[1] in (number(2), number(10)):  # their own functions are exact at whole powers
                return node(f"log{args[1]}", args[0])
            return node("/", node("log", args[0]), node("log", args[1]))
        if function in ("min", "max") and len(args) > 2:
            return node(function, args[0], self.applied(function, args[1:]))
        if len(args) != _ARITY[function]:
            self.fail(f"{function} takes {_ARITY[function]} argument{'s' * (_ARITY[function] > 1)}, not {len(args)}")
        if function == "clip":
            return node("min", node("max", args[0], args[1]), args[2])
        return node(_INFIX.get(function, function), *args)

    def piecewise(self) -> Node:
        """sympy's `Piecewise((a, n < 9), (b, True))`, or the word round a conditional."""
        if ("True", True) not in self.tokens[self.at :] and ("True", False) not in self.tokens[self.at :]:
            return self.factor()
        self.expect("(")
        pieces = self.pieces()
        self.expect(")")
        return pieces

    def pieces(self) -> Node:
        self.expect("(")
        value = self.expression()
        self.expect(",")
        condition = None if self.take("True") else self.expression()
        self.expect(")")
        if condition is None:
            return value
        self.expect(",")
        return node("if", condition, value, self.pieces())


_BINDING = {"if": 0, "or": 1, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5, "neg": 6, "^": 7}
_BINDING |= dict.fromkeys(COMPARISONS, 3)
_ATOM = 8


def _written(tree: Node) -> tuple[str, int]:
    """Text that reads back as the same expression, and how tightly it binds."""
    op, args = tree
    if op == "number":
        text = repr(float(args[0])).removesuffix(".0") if 1e-99 < args[0] < 1e99 else ""
        return (text, _ATOM) if text and Fraction(text) == args[0] else _written_fraction(args[0])
    if op in ("name", "pi"):
        return args[0] if args else op, _ATOM
    if op not in _BINDING:
        return f"{op}({', '.join(map(str, args))})", _ATOM
    binding = _BINDING[op]
    if op == "if":
        return f"{_within(args[1], 1)} if {args[0]} else {args[2]}", binding
    if op == "neg":
        return f"-{_within(args[0], _BINDING['^'])}", binding
    if op == "^":
        return f"{_within(args[0], _ATOM)}^{_within(args[1], _ATOM)}", binding
    gap = "" if op in ("*", "/") else " "
    return f"{_within(args[0], binding)}{gap}{op}{gap}{_within(args[1], binding + 1)}", binding


def _written_fraction(value: Fraction) -> tuple[str, int]:
    return str(value), _ATOM if value.denominator == 1 and value >= 0 else _BINDING["/"]


def _within(tree: Node, least: int) -> str:
    text, binding = _written(tree)
    return text if binding >= least else f"({text})"
