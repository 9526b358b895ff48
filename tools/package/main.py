"""Makes packages of what ./dev has built. Runs on the Python of .env."""

import argparse
import sys
from pathlib import Path

from tools.dev.process import Failure, say
from tools.package.archive import make_archive
from tools.package.wheel import make_wheel

MAKERS = {"wheel": make_wheel, "archive": make_archive}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="+", choices=MAKERS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    try:
        for kind in arguments.kinds:
            say(f"Packing the {kind}")
            path = MAKERS[kind](arguments.folder)
            print(f"{path} ({path.stat().st_size >> 20} MiB)", flush=True)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
