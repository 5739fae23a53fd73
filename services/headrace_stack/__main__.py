"""`python -m headrace_stack [--data DIR] [--port N]`."""

import argparse
from pathlib import Path

from headrace_stack.main import up

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path)
parser.add_argument("--port", type=int)
raise SystemExit(up(**vars(parser.parse_args())))
