"""`python -m tfcompat`."""

from tfcompat._src.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
