"""Templates: their references and expressions, and how their values are written into code.

`scanner` cuts a template into pieces, `expressions/` parses and evaluates each reference against a
`scope`, and `quoting/` writes the values into the template's language. `render/` does all three.
"""
