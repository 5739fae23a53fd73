"""A plain function, which imports nothing of Headrace. Its annotations say what it is given."""

from decimal import Decimal
from pathlib import Path


def write_report(ranking: list[tuple[str, str, int, int, Decimal]], to: Path) -> str:
    """Write the ranking, worst first, as a Markdown table. Its headline is the job's output."""
    _, worst, _, _, minutes = ranking[0]
    headline = f"{worst} arrives latest, by {minutes} minutes on average"
    lines = [f"# {headline}", "", "| Airline | Flights | Mean delay |", "|---|--:|--:|"]
    lines += [f"| {airline} | {flights:,} | {delay} |" for _, airline, flights, _, delay in ranking]
    to.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return headline
