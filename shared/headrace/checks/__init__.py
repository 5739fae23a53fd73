"""Whether definitions make sense together. `validation.check` applies every rule."""
