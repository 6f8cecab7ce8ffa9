"""The definition of each operator: its constraints, and a kernel in plain C99 for any core."""
