"""Sentences that the summary and the page share."""

from .results import Comparison, Findings


def extent(findings: Findings) -> str:
    """How many rows there are, and from when."""
    if not findings.days:
        if findings.since is None:
            return f"The log has no rows of {findings.model}."
        return f"The log has no rows of {findings.model} since {findings.since:%Y-%m-%d %H:%M} UTC."
    first = findings.days[0].day
    last = findings.days[-1].day
    days = f"on {first}" if first == last else f"from {first} to {last}"
    labelled = sum(found.labelled for found in findings.versions)
    return f"{findings.model} answered {findings.rows:,} rows {days}; {labelled:,} have a label."


def verdict(name: str, comparison: Comparison) -> str:
    canary = f"{name}:{comparison.canary.version}"
    production = f"{name}:{comparison.production.version}"
    if comparison.difference is None or comparison.difference_interval is None:
        return f"The canary {canary} cannot be compared with {production} until both have labels."
    low, high = (100 * end for end in comparison.difference_interval)
    opening = {
        "better": f"The canary {canary} is better than {production}",
        "worse": f"The canary {canary} is worse than {production}",
        "unclear": f"It is not clear whether the canary {canary} or {production} is better",
    }
    return (
        f"{opening[comparison.verdict]}: its accuracy differs by "
        f"{100 * comparison.difference:+.1f} points ({low:+.1f} to {high:+.1f}, 95% confidence)."
    )


def remarks(findings: Findings) -> list[str]:
    """What may make the accuracies mislead."""
    sentences = []
    if findings.unmatched_labels:
        sentences.append(f"Labels whose id is not among these rows: {findings.unmatched_labels:,}.")
    for found in findings.versions:
        if found.unknown_labels:
            tag = f"{findings.model}:{found.version}"
            unknown = ", ".join(map(repr, found.unknown_labels))
            sentences.append(f"Counted as wrong, since {tag} lacks their class: {unknown}.")
    return sentences
