# A tag such as v1.2.3 makes a release. A manual run only builds.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # Each is built on its own kind of machine, so that it can be run there.
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, manylinux: "2_17" }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, manylinux: "2_17" }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux || 'auto' }}
          args: --release --out wheels
      - name: Run the wheel on the sample
        run: |
          python -m pip install wheels/*.whl
          if [ "$GITHUB_REF_TYPE" = tag ]; then
            [ "$(dbt-rely-fix --version)" = "dbt-rely-fix ${GITHUB_REF_NAME#v}" ]
          fi
          cd sample_project
          dbt-rely-fix check && exit 1
          dbt-rely-fix apply
          dbt-rely-fix diff --exit-code
      - name: Pack the wheel's binary
        run: |
          python -m zipfile -e wheels/*.whl unpacked
          folder=dbt-rely-fix-$TARGET
          mkdir "$folder" archives
          install -m 755 unpacked/*.data/scripts/* "$folder"
          cp README.md LICENSE "$folder"
          if [ "$RUNNER_OS" = Windows ]; then
            python -m zipfile -c "archives/$folder.zip" "$folder"
          else
            tar czf "archives/$folder.tar.gz" "$folder"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: |
            wheels
            archives

  github:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish the wheels and binaries
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir assets
          cp wheels/* archives/* assets
          (cd assets && sha256sum -- *) >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes assets/* SHA256SUMS

  # Set the repository variable PUBLISH_TO_PYPI once PyPI trusts this workflow as a publisher.
  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: github
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
