"""Measurements as Markdown tables."""

import pandas as pd


def _number(value):
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _table(header, lines):
    lines = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _where(row):
    flags = [flag for flag in ("gaps", "array") if row[flag]]
    return ", ".join(filter(None, [row["step"], row["size"], *flags]))


def details(name, rows):
    """Every measurement of one case."""
    header = ["step", "ms", "baseline", "ratio", "same job"]
    header += ["growth", "baseline", "MB", "baseline"]
    lines = [
        [
            _where(row),
            *map(_number, [row["ours"] * 1e3, row["theirs"] * 1e3, row["ratio"]]),
            "yes" if row["same_job"] else "no",
            *map(
                _number, row[["ours_growth", "theirs_growth", "ours_mb", "theirs_mb"]]
            ),
        ]
        for _, row in rows.sort_values("step", kind="stable").iterrows()
    ]
    data, baseline = rows.iloc[0][["data", "baseline"]]
    return f"### {name}: {data}, beside {baseline}\n\n{_table(header, lines)}\n"


def _worst(rows, column, remark):
    if rows[column].isna().all():
        return ""
    row = rows.loc[rows[column].idxmax()]
    return f"{_number(row[column])} ({_where(row)}; {remark(row)})"


def summary(measured):
    """One line for each name in a dict of name to all its measurements."""
    header = ["name", "baseline", "worst ratio, same job", "worst ratio, for scale"]
    header += ["worst growth", "peak MB (baseline)"]

    def duration(row):
        return f"{_number(row['ours'] * 1e3)} ms"

    def their_growth(row):
        return f"baseline {_number(row['theirs_growth'])}"

    lines = [
        [
            f"`{name}`",
            "; ".join(rows["baseline"].unique()),
            _worst(rows[rows["same_job"]], "ratio", duration),
            _worst(rows[~rows["same_job"]], "ratio", duration),
            _worst(rows, "ours_growth", their_growth),
            f"{_number(rows['ours_mb'].max())} ({_number(rows['theirs_mb'].max())})",
        ]
        for name, rows in measured.items()
    ]
    return _table(header, lines)
