"""The state of a run, and the pure function `decide.decide` that moves it on."""
