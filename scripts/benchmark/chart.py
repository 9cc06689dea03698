"""Draws the README's chart."""

from collections.abc import Sequence
from html import escape

LABELS, BARS, WIDTH, ROW = 170, 430, 720, 46
PEER, OURS, TEXT = "#a0a6ad", "#3884d6", "#768390"


def draw(rows: Sequence[tuple[str, float, float]]) -> str:
    """A pair of bars for each label: the peer's seconds, and ours."""
    scale = BARS / max(peer for _, peer, _ in rows)
    height = 40 + ROW * len(rows)

    def text(x: float, y: float, words: str, more: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y}"{more}>{escape(words)}</text>'

    def bar(x: float, y: float, width: float, color: str) -> str:
        return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="15" fill="{color}"/>'

    size = f'viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
    font = f'font-family="sans-serif" font-size="13" fill="{TEXT}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        "<title>Seconds to index a file</title>",
        bar(LABELS, 6, 15, PEER) + text(LABELS + 21, 18, "gdb-add-index 18.1"),
        bar(LABELS + 170, 6, 15, OURS) + text(LABELS + 191, 18, "dwindex"),
    ]
    for number, (label, peer, ours) in enumerate(rows):
        top = 40 + ROW * number
        verdict = f"{ours:.2g} s, {peer / ours:.0f} times as fast"
        parts += [
            text(LABELS - 10, top + 21, label, ' text-anchor="end"'),
            bar(LABELS, top, peer * scale, PEER),
            text(LABELS + peer * scale + 6, top + 12, f"{peer:.3g} s"),
            bar(LABELS, top + 17, max(ours * scale, 1), OURS),
            text(
                LABELS + ours * scale + 6, top + 29, verdict, f' fill="{OURS}" font-weight="bold"'
            ),
        ]
    return "\n".join([*parts, "</svg>\n"])
