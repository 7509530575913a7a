"""Jobs on a farm whose processes are killed, frozen and cut off. It exits with 1 if any is lost.

python -m benchmarks.farm_chaos [--jobs 2000] [--seed 0]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.harness import chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcome = chaos.run(Path(folder), options.jobs, jobs_per_fault=40, seed=options.seed)
    print(f"{options.jobs} jobs under {dict(outcome.faults)}")
    print(
        f"retried {outcome.retried}, lost {outcome.lost}, finished twice {outcome.finished_twice}, "
        f"broken streams {outcome.broken_streams}"
    )
    sys.exit(bool(outcome.lost or outcome.finished_twice or outcome.broken_streams))


if __name__ == "__main__":
    main()
