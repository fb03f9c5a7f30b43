# The same rows under no key, a NORELY key and a RELY key.
name: articles
profile: lab
models:
  +materialized: table
  +contract: {enforced: true}
