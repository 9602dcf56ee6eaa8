"""Play many simulated histories: `histories.py FIRST_SEED COUNT`."""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.simulation import simulate

if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    seen = sum(map(simulate, range(first, first + count)), Counter())
    print(f"{count:,} histories from seed {first} held:")
    for what, times in sorted(seen.items()):
        print(f"{times:10,}  {what}")
