"""The values that an expression can hold: their conversions, and their text."""
