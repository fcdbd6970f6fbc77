"""`python -m bcsr`."""

from bcsr.cli import main

raise SystemExit(main())
