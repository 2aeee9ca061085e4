"""Where the tests find their files."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
# Small tables, and the values that R and other peers give for them.
STORED = ROOT / "tests" / "data"
