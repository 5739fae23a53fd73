"""The rules that definitions must meet together. `validation.check` applies them all."""
