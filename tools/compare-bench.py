#!/usr/bin/env python3
"""Compares two outputs of cudafx-bench, and fails if a row has failed or become slower.

Make both with the same benchmark on the same machine, and choose the plugin by GST_PLUGIN_PATH.
"""

import argparse
import sys

from bench_output import Run, read_text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before")
    parser.add_argument("after")
    parser.add_argument("--percent", type=float, default=5, help="the change that counts (5)")
    parser.add_argument("--all", action="store_true", help="also list the rows that aren't slower")
    options = parser.parse_args()
    before, after = Run(read_text(options.before)), Run(read_text(options.after))

    changes = []
    for name, new in after.rows.items():
        old = before.rows.get(name, {})
        if "ours" in old and "ours" in new:
            changes.append((new["ours"] / old["ours"], name, old["ours"], new["ours"]))
        elif "frames/s" in old and "frames/s" in new:
            old_time, new_time = 1e6 / old["frames/s"], 1e6 / new["frames/s"]
            changes.append((new_time / old_time, name, old_time, new_time))
    if not changes:
        sys.exit("the outputs have no row in common")

    changes.sort(reverse=True)
    slower = [change for change in changes if change[0] > 1 + options.percent / 100]
    for ratio, name, old_time, new_time in changes if options.all else slower:
        print(f"{ratio - 1:+7.1%} {old_time:9.1f} -> {new_time:9.1f}  {name}")
    failed = after.failed + after.unfinished
    for name in failed:
        print(f"FAILED  {name}")
    print(f"{len(slower)} of {len(changes)} rows are over {options.percent:g}% slower")
    if missing := before.rows.keys() - after.rows.keys() - set(failed):
        print(f"{len(missing)} rows of {options.before} are missing from {options.after}")
    sys.exit(1 if slower or failed else 0)


if __name__ == "__main__":
    main()
