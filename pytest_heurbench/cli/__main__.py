"""``python -m pytest_heurbench.cli``."""

from pytest_heurbench.cli import main

raise SystemExit(main())
