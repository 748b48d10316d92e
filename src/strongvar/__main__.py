"""`python -m strongvar`."""

from strongvar.cli import main

if __name__ == "__main__":
    main()
