"""`python -m nearkin`: the same as `nearkin`."""

from .cli import main

if __name__ == "__main__":
    main()
