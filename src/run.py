"""`python -m src.run`: the same as `nearkin train`."""

import sys

# Absolute, because `src.x` and `nearkin.x` would be two copies of every class.
from nearkin.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
