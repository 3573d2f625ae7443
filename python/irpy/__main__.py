"""`python -m irpy`: the same as the `irpy` command."""

import sys

from irpy.cli import main

if __name__ == "__main__":
    sys.exit(main())
