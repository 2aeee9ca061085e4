"""Logic regression and LogicFS."""
