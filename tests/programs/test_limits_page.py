"""docs/limits.md has every limit of the source, with the same figure."""

import re

from .support.limits import REPOSITORY, definitions, limit, locate

ROWS = re.findall(r"^\| [^|]+ \| (?:under )?([\d,.]+) ?(\S*) \| [^|]+ \| `(\S+)` \|$",
                  PAGE := (REPOSITORY / "docs/limits.md").read_text(), re.MULTILINE)
UNITS = {"": 1, "%": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "MB": 10**6,
         "ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}
SUFFIXES = {"NS": 1e-9, "MS": 0.001, "MIB": 1 << 20}

LOOKS_LIKE_A_LIMIT = re.compile(r"(^|_)(MOST|MAX|LONGEST|LARGEST|OLDEST|LIMIT)(_|$)")
# These only shorten a text or fit it to a screen.
OF_LAYOUT = {path.stem for folder in ("pages", "top", "views") for path in (REPOSITORY / folder).iterdir()}
SHORTENING = ("LONGEST_TEXT", "MOST_NAMED", "MOST_NODES_TOLD", "MOST_SHOWN", "MOST_WARNINGS")
# No input is refused, cut or lost at these: they are thresholds, paces, or bounds on the program itself.
NOT_LIMITS = """
    COLLECTOR_LIMIT FILED_MAX_COLUMNS FILED_MAX_TABLES LARGEST_FILE_BYTES LARGEST_SEGMENT_BYTES LARGEST_SHIFT
    LONGEST_GAP_NS LONGEST_INTERVAL_NS LONGEST_MEMBER_GAP LONGEST_NUMBER_BYTES LONGEST_OUTSIDER_GAP
    LONGEST_ROUND_NS LONGEST_TURN_NS LONGEST_UPTIME_SECONDS LONGEST_UPTIME_US LONGEST_VERSION
    MOST_BEFORE_A_JOB MOST_KEPT_FOR_DAEMON_NS MOST_MEMORY MOST_NODES_ALIKE MOST_OPTIONS MOST_PAGES_A_STALL
    MOST_POINTS MOST_READ MOST_RESTS MOST_SHARE_APART MOST_SPLITS_OF_A_SETTING MOST_STEP_CHANCE MOST_TRIES
    MOST_TURNS MOST_UNNUMBERED_FORKS MOST_WRAPPERS NO_LIMIT_FROM SERIES_MAX_LABELS
    MOST_BEYOND_GULF NET_DEV_MOST_INTERFACES
""".split()


def test_each_figure_is_that_of_the_source():
    assert len(ROWS) == len(re.findall(r"` \|$", PAGE, re.MULTILINE)) > 0
    for figure, unit, reference in ROWS:
        in_source = limit(reference) * SUFFIXES.get(reference.rpartition("_")[2], 1)
        assert round(float(figure.replace(",", "")) * UNITS[unit], 6) == round(in_source, 6), reference


def test_no_limit_is_missing():
    listed = {locate(reference) for _, _, reference in ROWS}
    missing = [f"{stem}:{name}" for stem, name in definitions().keys() - listed
               if LOOKS_LIKE_A_LIMIT.search(name) and stem not in OF_LAYOUT
               and name not in (*SHORTENING, *NOT_LIMITS)]
    assert missing == [], "add it to docs/limits.md, or to NOT_LIMITS"
