"""Results, and their forms: text, JSON, CSV and HTML."""
