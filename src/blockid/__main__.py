"""``python -m blockid`` is the ``blockid`` command."""

from blockid.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
