import sys

from cubinet.cli import main

sys.exit(main())
