"""Markdown tables."""


def table(head, rows):
    return "\n".join(map(_row, [head, ["---"] * len(head), *rows]))


def _row(cells):
    return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"
