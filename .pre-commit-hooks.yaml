- id: trustsweep
  name: trustsweep inspect
  description: Finds defects in an AI agent's source.
  entry: trustsweep inspect --quiet
  language: python
  # A flow can start in one file and end in another, so the whole tree is read.
  pass_filenames: false
