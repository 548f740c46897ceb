"""Reports: `gathering` takes a `snapshot` of a run, `wording` makes the `view`, and `formats` renders that."""
