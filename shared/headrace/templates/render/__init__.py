"""Turns a template and a scope into text. `renderer.Renderer` is the way in."""
