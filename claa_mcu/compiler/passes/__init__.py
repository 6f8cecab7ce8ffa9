"""Rewrites that change no result. Each is a pure function from graph to graph."""
