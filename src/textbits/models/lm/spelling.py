r"""How symbols are spelled next to the three reserved ones, as in an ARPA file.

Among characters, white space and controls are spelled like `<U+0020>`. Among words, one that
looks like a reserved symbol after any backslashes gets one more: `<s>` is spelled `\<s>`. Neither
rule touches any other symbol, so other tools find their words as they are.
"""

import re

from textbits.core.strings import Strings
from textbits.tokens.tokenizer import Tokenizer

START_NAME, END_NAME, UNKNOWN_NAME = "<s>", "</s>", "<unk>"

_RESERVED = re.compile(r"\\*<(?:/?s|unk|UNK)>")
_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_CODE_POINT = re.compile(r"<U\+([0-9A-F]{4})>")


def spelled(tokenizer: Tokenizer, symbols: Strings) -> list[str]:
    r"""The name of every id, reserved ones included.

    >>> print(*spelled(Tokenizer("whitespace"), Strings.of(["<s>", "a"])))
    <s> </s> \<s> a <unk>
    """
    names = symbols.tolist()
    if tokenizer.by_character:
        names = [f"<U+{ord(name):04X}>" if _BLANK.fullmatch(name) else name for name in names]
    return [START_NAME, END_NAME, *map(escaped, names), UNKNOWN_NAME]


def escaped(symbol: str) -> str:
    """A symbol of the text, told apart from the reserved ones."""
    return f"\\{symbol}" if symbol[-1:] == ">" and _RESERVED.fullmatch(symbol) else symbol


def unspelled(tokenizer: Tokenizer, name: str) -> str:
    """The symbol of the text that a name stands for.

    >>> unspelled(Tokenizer("chars"), "<U+0020>")
    ' '
    """
    if name[-1] != ">":
        return name
    if tokenizer.by_character and (code := _CODE_POINT.fullmatch(name)):
        return chr(int(code[1], 16))
    return name.removeprefix("\\") if _RESERVED.fullmatch(name) else name
