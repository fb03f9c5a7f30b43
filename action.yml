name: dbt-rely-fix
description: Check that every Databricks RELY key in a dbt project is protected.
branding:
  icon: shield
  color: orange

inputs:
  command:
    description: "`check` for a dbt project, or `scan` for the notebooks, SQL and data-quality files outside dbt."
    default: check
  paths:
    description: For `scan`, the files and folders to read, one a line. By default the whole repository.
  dbt:
    description: The dbt to run if the manifest is missing or stale, such as `uv run dbt`.
  project-dir:
    description: The dbt project, if the repository has several.
  manifest:
    description: A manifest to read in place of the project's own. The step fails if it is stale.
  state:
    description: A manifest from before the change. Only findings that it did not have fail the step.
  select:
    description: Check only the nodes whose name or path matches. One glob a line.
  exclude:
    description: Leave out the nodes whose name or path matches. One glob a line.

runs:
  using: composite
  steps:
    - name: Find dbt-rely-fix
      id: find
      shell: bash
      run: |
        command -v dbt-rely-fix && exit
        cd "$GITHUB_ACTION_PATH"
        sources=$(find Cargo.* build.rs src macros templates docs/rules.md -type f | sort | git hash-object --stdin-paths)
        echo "key=dbt-rely-fix-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$(git hash-object --stdin <<<"$sources")" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/dbt-rely-fix/bin" >>"$GITHUB_PATH"

    - name: Restore an earlier build
      id: restore
      if: steps.find.outputs.key
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/dbt-rely-fix
        key: ${{ steps.find.outputs.key }}

    - name: Build dbt-rely-fix
      shell: bash
      run: |
        command -v dbt-rely-fix || cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/dbt-rely-fix"

    # Saved now, since a cache is not saved after a job that fails.
    - name: Save the build
      if: steps.find.outputs.key && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/dbt-rely-fix
        key: ${{ steps.find.outputs.key }}

    - name: Check the RELY keys
      shell: bash
      # Through the environment, so that no input is ever read as shell.
      env:
        COMMAND: ${{ inputs.command }}
        PATHS: ${{ inputs.paths }}
        DBT: ${{ inputs.dbt }}
        PROJECT_DIR: ${{ inputs.project-dir }}
        MANIFEST: ${{ inputs.manifest }}
        STATE: ${{ inputs.state }}
        SELECT: ${{ inputs.select }}
        EXCLUDE: ${{ inputs.exclude }}
      run: |
        refuse() {
          echo "::error title=dbt-rely-fix::$1"
          exit 2
        }
        options=()
        add() {
          while IFS= read -r value; do
            if [ -n "$value" ]; then options+=("$1$value"); fi
          done <<<"$2"
        }
        case "$COMMAND" in
          check)
            [ -z "$PATHS" ] || refuse "The input 'paths' is for scan. For check, use 'select'."
            add --dbt= "$DBT"
            add --project-dir= "$PROJECT_DIR"
            add --manifest= "$MANIFEST"
            add --select= "$SELECT"
            add --exclude= "$EXCLUDE"
            for_diff=("${options[@]}")
            add --state= "$STATE"
            ;;
          scan)
            [ -z "$DBT$PROJECT_DIR$MANIFEST$STATE$SELECT$EXCLUDE" ] || refuse "scan takes only the input 'paths'."
            options+=(--)
            add "" "$PATHS"
            ;;
          *) refuse "The input 'command' must be check or scan." ;;
        esac

        status=0
        dbt-rely-fix "$COMMAND" --format github "${options[@]}" || status=$?
        if [ "$status" -gt 1 ]; then
          echo "::error title=dbt-rely-fix::No key was checked. The log of this step says why."
          echo "**dbt-rely-fix could not run**, so no key was checked. The job's log says why." >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
        fi
        dbt-rely-fix "$COMMAND" --format markdown "${options[@]}" >>"$GITHUB_STEP_SUMMARY" || [ $? = "$status" ]
        if [ "$COMMAND" = check ] && [ "$status" = 1 ]; then
          dbt-rely-fix diff --format markdown "${for_diff[@]}" >>"$GITHUB_STEP_SUMMARY" || true
        fi
        exit "$status"
