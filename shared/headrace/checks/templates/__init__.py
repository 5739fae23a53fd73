"""Rules for templates and parameters, wherever they are written."""
