"""The page that lists the operators."""

from tools.operator_table import PAGE, page


def test_the_page_says_what_the_compiler_checks():
    assert PAGE.read_text() == page(), "run `python -m tools.operator_table`"
