packages:
  - local: dbt_utils
  - local: dbt_constraints
