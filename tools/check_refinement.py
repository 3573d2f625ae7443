"""Run `find_counterexample` on the public set's Alive2 pairs that have no options."""

import argparse
import csv
import sys
from collections import Counter
from pathlib import Path

import irpy
from irpy import testing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="the folder with index.tsv")
    public, counts = parser.parse_args().public, Counter[str]()
    for row in csv.DictReader((public / "index.tsv").read_text().splitlines(), delimiter="\t"):
        is_plain = row["pair"] == "@src/@tgt" and row["verdict"] == "accepted" and not row["alive2_args"]
        if not is_plain or row["expected"] == "unspecified":
            continue
        m, detail = irpy.load(public / row["path"]), row["alive2_expects"]
        try:
            found = testing.find_counterexample(m.function("src"), m.function("tgt"))
        except (irpy.Error, KeyError) as error:
            outcome, detail = "not run", str(error)
        else:
            outcome, detail = ("alarm", str(found)) if found else ("quiet", detail)
        is_scalar, refines = row["scalar_only"] == "yes", row["expected"] == "refines"
        counts[f"{'scalar' if is_scalar else 'memory'}, {row['expected']}: {outcome}"] += 1
        if (outcome == "alarm") == refines and (refines or is_scalar):
            print(f"{row['path']} {row['expected']}, {outcome}: {detail[:200]!r}")
    for kind, count in sorted(counts.items()):
        print(f"{count:5} {kind}")
    return int(any(kind.endswith(", refines: alarm") for kind in counts))


if __name__ == "__main__":
    sys.exit(main())
