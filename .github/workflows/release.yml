name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, system: linux-x86_64 }
          - { os: ubuntu-24.04-arm, system: linux-aarch64 }
          - { os: macos-latest, system: macos-arm64 }
          - { os: macos-15-intel, system: macos-x86_64 }
          - { os: windows-latest, system: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build and test the wheel
        run: |
          python -m pip install "cibuildwheel>=3,<5"
          python -m cibuildwheel --output-dir dist
      - name: Pack the wheel's command with its manual pages and completions
        env:
          NAME: cudump-${{ matrix.system }}
        run: |
          python -m zipfile -e dist/*.whl wheel
          mkdir -p "$NAME/bin"
          cp wheel/*.data/scripts/* "$NAME/bin"
          chmod +x "$NAME"/bin/*
          cp -R wheel/*.data/data/share LICENSE-* README.md "$NAME"
          "$NAME/bin/cudump" sass samples/kernels.fatbin
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.system }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [build, sdist]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: gh release create --draft --repo "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
