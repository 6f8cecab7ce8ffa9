"""A detector's default boxes, its output as boxes, and their mean average precision."""
