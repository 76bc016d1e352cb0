# A GitHub Actions workflow: copy it to .github/workflows/nightly.yml.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - name: Install clang 23 and ptxas
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: clang=23 cuda-nvcc-tools=13
          cache-environment: true
      - name: Install llc 22
        run: |
          micromamba create -y -p "$HOME/llvm22" -c conda-forge llvm-tools=22
          mkdir -p "$HOME/bin"
          ln -s "$HOME/llvm22/bin/llc" "$HOME/bin/llc-22"
          echo "$HOME/bin" >> "$GITHUB_PATH"
      - name: Build warpcheck
        run: cargo build --release --locked
      - name: Run every suite
        run: target/release/warpcheck run --config contrib/nightly/warpcheck.toml --bundle reports/nightly.bundle
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat reports/nightly/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: reports/nightly
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: for-gpu
          path: |
            target/release/warpcheck
            reports/nightly.bundle
            corpus/known-issues.toml

  # Runs once the repository variable WARPCHECK_GPU_RUNNER names the label of a self-hosted runner.
  # That machine needs only NVIDIA's driver.
  gpu:
    needs: conformance
    if: ${{ !cancelled() && vars.WARPCHECK_GPU_RUNNER != '' }}
    runs-on: [self-hosted, "${{ vars.WARPCHECK_GPU_RUNNER }}"]
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: for-gpu
      - name: Run the bundle on the simulator and the GPU
        run: |
          chmod +x target/release/warpcheck
          target/release/warpcheck run reports/nightly.bundle --device sim --device gpu \
            --ptxas none --known corpus/known-issues.toml --out reports/gpu
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat reports/gpu/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-report
          path: reports/gpu
