# All always run: pre-commit passes on no deleted file, and deleting a test can leave a key unprotected.
- id: dbt-rely-fix-check
  name: dbt-rely-fix check
  description: Fail unless every Databricks RELY key is protected.
  entry: dbt-rely-fix check --require-tracked
  language: python
  pass_filenames: false
  always_run: true

- id: dbt-rely-fix-apply
  name: dbt-rely-fix apply
  description: Generate the macros, tests and guards that protect Databricks RELY keys.
  entry: dbt-rely-fix apply --require-tracked
  language: python
  pass_filenames: false
  always_run: true

# A key in one file blinds a check in another, so this one reads the whole repository too.
- id: dbt-rely-fix-scan
  name: dbt-rely-fix scan
  description: Find duplicate checks outside dbt that a Databricks RELY key makes blind.
  entry: dbt-rely-fix scan
  language: python
  pass_filenames: false
  always_run: true
