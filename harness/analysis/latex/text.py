"""Any text as LaTeX that prints it with the standard fonts."""

import re
import unicodedata
from functools import cache

MISSING = r"\harnesschar"
DEFINE_MISSING = rf"\providecommand{{{MISSING}}}[2]{{[U+#2]}}"
"""A character that the standard fonts lack prints as its number, unless the document says how."""
LONGEST_UNBROKEN = 17
"""In the widths of digits."""

_T1_LETTERS = {"đ": "dj", "Đ": "DJ", "ð": "dh", "Ð": "DH", "þ": "th", "Þ": "TH"}
_LETTERS = {
    "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L",
    "\N{LATIN SMALL LETTER DOTLESS I}": "i",
}  # fmt: skip
_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta",  # noqa: RUF001
    "η": "eta", "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu",  # noqa: RUF001
    "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi",  # noqa: RUF001
    "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda",
    "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "µ": "mu",
}  # fmt: skip
_SIGNS = {
    "\N{MULTIPLICATION SIGN}": "times", "±": "pm", "≤": "leq", "≥": "geq", "≈": "approx",
    "→": "rightarrow", "·": "cdot", "†": "dagger", "‡": "ddagger", "…": "ldots",
}  # fmt: skip
CHARACTERS = (
    {character: f"\\{character}" for character in "&%#_{}"}
    # Braces stop `[` and `*` from becoming arguments of the line break before them.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: rf"\{name}{{}}" for character, name in _LETTERS.items()}
    | {character: rf"\UseTextSymbol{{T1}}{{\{name}}}" for character, name in _T1_LETTERS.items()}
    | {character: rf"$\{name}$" for character, name in (_GREEK | _SIGNS).items()}
    | {
        "$": r"$\mathdollar$",
        '"': r"\texttt{\char34}",
        "`": r"\`{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"$^\circ$",
        "²": "$^2$",
        "³": "$^3$",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": r"\textendash{}",
        "\N{EM DASH}": r"\textemdash{}",
        "\N{NO-BREAK SPACE}": "~",
        "\N{LEFT SINGLE QUOTATION MARK}": r"\textquoteleft{}",
        "\N{RIGHT SINGLE QUOTATION MARK}": r"\textquoteright{}",
        "“": r"\textquotedblleft{}",
        "”": r"\textquotedblright{}",
    }
)
ACCENTS = {
    "\u0300": r"\`", "\u0301": r"\'", "\u0302": r"\^", "\u0303": r"\~", "\u0304": r"\=",
    "\u0306": r"\u", "\u0307": r"\.", "\u0308": r"\"", "\u030a": r"\r", "\u030b": r"\H",
    "\u030c": r"\v", "\u0323": r"\d", "\u0326": r"\textcommabelow", "\u0327": r"\c",
    "\u0328": r"\UseTextAccent{T1}{\k}",
}  # fmt: skip


def typeset(text: str, *, breakable: bool = False) -> str:
    """With `breakable`, a long word may also end a line after a separator, or else anywhere."""
    pieces: list[str] = []
    unbroken = 0.0
    characters = unicodedata.normalize("NFC", text)
    for character, following in zip(characters, characters[1:] + " ", strict=False):
        opens_quote = character == "'" and following.isalnum() and pieces[-1:] in ([" "], ["("])
        pieces.append("`" if opens_quote else _character(character))
        if character == following and character in "-',":
            pieces.append("{}")  # Two of them would join into another sign.
        if not breakable or following == " ":
            continue
        unbroken = 0 if character in " -:,=/_" else unbroken + _width(character)
        if character in ":,=/_":
            pieces.append(r"\allowbreak{}")
        elif unbroken + _width(following) > LONGEST_UNBROKEN:
            pieces.append(r"\penalty500{}")
            unbroken = 0
    return "".join(pieces)


def printed_width(text: str) -> float:
    """An estimate on the safe side, in the widths of digits."""
    return sum(map(_width, unicodedata.normalize("NFC", text)))


@cache
def _width(character: str) -> float:
    if MISSING in _character(character):
        return len("[U+0000]") + 1
    if character in "MW\N{EM DASH}…→ÆŒ":
        return 2.1
    if character.isupper() or character in "mw%&@#=+<>" or not character.isascii():
        return 1.7
    return 0.7 if character in ".,:()[] il" else 1.05 if character.isalpha() else 1


@cache
def _character(character: str) -> str:
    if character in CHARACTERS or character.isascii():
        return CHARACTERS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if re.fullmatch("[A-Za-z]", letter) and len(accents) == 1 and accents[0] in ACCENTS:
        return f"{ACCENTS[accents[0]]}{{{letter}}}"
    return f"{MISSING}{{{character}}}{{{ord(character):04X}}}"
