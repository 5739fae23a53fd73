"""Scripts on another machine, over SSH."""
