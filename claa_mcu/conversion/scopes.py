"""Which side of which choice each step belongs to: the innermost one outside which nothing needs it."""

from itertools import takewhile

from claa_mcu.nn.choices import Choose, HeadGate
from claa_mcu.nn.steps import Step

# From the outside in, each deciding step and the number of the input that is computed only if it is chosen.
Scope = tuple[tuple[Step, int], ...]


def scopes(steps: list[Step]) -> dict[Step, Scope]:
    found: dict[Step, Scope] = {steps[-1]: ()}
    for step in reversed(steps):
        for index, source in enumerate(step.inputs):
            is_optional = index > 0 if step.is_a(Choose) else index == 0 and step.is_a(HeadGate)
            needed = (*found[step], (step, index)) if is_optional else found[step]
            pairs = zip(found.get(source, needed), needed, strict=False)
            found[source] = tuple(side for side, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return found
