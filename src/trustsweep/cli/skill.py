"""`trustsweep skill`."""

from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.model.errors import TrustsweepError
from trustsweep.text.files import write_whole
from trustsweep.text.templating import render


@click.command()
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@click.option(
    "--into",
    "folders",
    multiple=True,
    default=(".agents/skills", ".claude/skills"),
    show_default=True,
    metavar="DIR",
    help="The project's folder of skills. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace a skill that was edited, or that another version wrote.")
@frame.common_options()
def skill(project: Path, folders: tuple[str, ...], force: bool) -> None:
    """Write a SKILL.md into a project, which teaches coding agents to find, mend and replay faults."""
    text = render("skill.md.j2").encode()
    paths = [project / folder / "trustsweep" / "SKILL.md" for folder in folders]
    try:
        if not force and (edited := [path for path in paths if path.exists() and path.read_bytes() != text]):
            raise TrustsweepError(f"{edited[0]} differs from this version's skill. Add --force to replace it.")
        for path in paths:
            write_whole(path, text)
    except OSError as error:
        raise TrustsweepError(f"{error.filename} cannot be written: {error.strerror}. Check --into.") from None
    frame.emit({"paths": paths}, lambda: frame.say("\n".join(f"Wrote {path}." for path in paths)))
