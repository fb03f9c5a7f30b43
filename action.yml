name: dbt-rely-fix
description: Check that every Databricks RELY key in a dbt project is protected. Run `dbt parse` first.
branding:
  icon: shield
  color: orange

inputs:
  project-dir:
    description: The dbt project, if it is in a subfolder.
  manifest:
    description: The manifest, if it is not in the project's target path.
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
      uses: actions/cache/restore@v4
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
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/dbt-rely-fix
        key: ${{ steps.find.outputs.key }}

    - name: Check the RELY keys
      shell: bash
      # Through the environment, so that no input is ever read as shell.
      env:
        PROJECT_DIR: ${{ inputs.project-dir }}
        MANIFEST: ${{ inputs.manifest }}
        STATE: ${{ inputs.state }}
        SELECT: ${{ inputs.select }}
        EXCLUDE: ${{ inputs.exclude }}
      run: |
        options=()
        add() {
          while IFS= read -r value; do
            if [ -n "$value" ]; then options+=("$1=$value"); fi
          done <<<"$2"
        }
        add --project-dir "$PROJECT_DIR"
        add --manifest "$MANIFEST"
        add --select "$SELECT"
        add --exclude "$EXCLUDE"
        for_diff=("${options[@]}")
        add --state "$STATE"

        status=0
        dbt-rely-fix check --format github "${options[@]}" || status=$?
        if [ "$status" -gt 1 ]; then
          echo "::error title=dbt-rely-fix::No key was checked. The log of this step says why."
          echo "**dbt-rely-fix could not run**, so no key was checked. The job's log says why." >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
        fi
        dbt-rely-fix check --format markdown "${options[@]}" >>"$GITHUB_STEP_SUMMARY" || [ $? = "$status" ]
        if [ "$status" = 1 ]; then
          dbt-rely-fix diff --format markdown "${for_diff[@]}" >>"$GITHUB_STEP_SUMMARY" || true
        fi
        exit "$status"
