"""`python -m cubinet.provision LOCK LINK` installs a lock's part, and makes LINK lead to it."""

import sys
from pathlib import Path

from cubinet.core.errors import CubinetError
from cubinet.provision import parts
from cubinet.store import usage

try:
    part, link = parts.install(Path(sys.argv[1])), Path(sys.argv[2])
    link.symlink_to(part)
    usage.register(part, link)
except CubinetError as error:
    sys.exit(f"cubinet: {error}")
