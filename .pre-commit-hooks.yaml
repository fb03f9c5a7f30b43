# Both always run: pre-commit passes on no deleted file, and deleting a test can leave a key unprotected.
- id: dbt-rely-fix-check
  name: dbt-rely-fix check
  description: Fail unless every Databricks RELY key is protected.
  entry: dbt-rely-fix check
  language: python
  pass_filenames: false
  always_run: true

- id: dbt-rely-fix-apply
  name: dbt-rely-fix apply
  description: Generate the macros, tests and guards that protect Databricks RELY keys.
  entry: dbt-rely-fix apply
  language: python
  pass_filenames: false
  always_run: true
