"""`python -m cubinet.provision LOCK LINK` installs a part and links to its folder."""

import sys
from pathlib import Path

from cubinet.core.errors import CubinetError
from cubinet.provision import parts

try:
    Path(sys.argv[2]).symlink_to(parts.install(Path(sys.argv[1])))
except CubinetError as error:
    sys.exit(f"cubinet: {error}")
