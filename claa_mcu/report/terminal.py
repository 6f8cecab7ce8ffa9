"""Plain tables for the terminal. No text is ever cut or wrapped, so output can be searched and pasted."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]], right_aligned: int = 0) -> str:
    """Aligned columns; the last `right_aligned` of them hold numbers."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust] * (len(widths) - right_aligned) + [str.rjust] * right_aligned
    return "\n".join(
        "  ".join(align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True)).rstrip()
        for row in cells
    )


def printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
