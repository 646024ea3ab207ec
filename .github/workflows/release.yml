# Builds and tests a wheel and a binary for each platform, and attaches them to a draft release. See docs/releasing.md.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: .ci/release check-tag "$GITHUB_REF_NAME"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: python
          args: --profile dist --out wheels
          target: ${{ matrix.target }}
          maturin-version: v1.16.0
          rust-toolchain: "1.95.0"
          # On Linux it builds in a container with glibc 2.28, so that older distributions can run the binary.
          manylinux: "2_28"
      - run: .ci/release package python/wheels/*.whl "$RUNNER_TEMP/files"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: ${{ runner.temp }}/files
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: ${{ runner.temp }}/files
          merge-multiple: true
      - run: .ci/release draft "$RUNNER_TEMP/files"
        env:
          GH_TOKEN: ${{ github.token }}
