"""Writes the tables in docs/operators.md from the constraints and limits that the compiler checks."""

from collections import defaultdict
from pathlib import Path

from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.graph.limits import LIMITS

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"
# The page is written by hand down to this line.
MARK = "<!-- `python -m tools.operator_table` writes everything below. -->\n"


def page() -> str:
    kinds_by_rules: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for kind, constraints in sorted(CONSTRAINTS.items()):
        kinds_by_rules[tuple(rule.text for rule in constraints)].append(kind)
    lines = [
        *(
            "",
            "## Limits",
            "",
            "A model past one of these is refused at once.",
            "",
            "| At most | Of |",
            "| ---: | --- |",
        ),
        *(f"| {limit.most:,} | {limit.what} |" for limit in LIMITS),
        *("", "## Operator table", "", "| Operators | Rules |", "| --- | --- |"),
        *(f"| {', '.join(kinds)} | {'<br>'.join(rules)} |" for rules, kinds in kinds_by_rules.items()),
    ]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
