# Stands in for the package: the same test names, arguments, dispatch and results.
name: dbt_constraints
