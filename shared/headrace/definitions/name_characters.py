"""The characters that count as letters in a name. The command imports this without Pydantic."""

import unicodedata

# \w leaves out the marks that Hindi, Thai and many other scripts write their vowels with.
MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
LETTERS = rf"\w{MARKS}"
"""For use inside the brackets of a pattern."""
