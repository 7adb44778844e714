# Copy to .github/workflows/. docs/ci.md explains the set-up.
name: wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  wheels:
    name: CUDA ${{ matrix.cuda }}, ${{ matrix.cpu }}
    runs-on: ubuntu-24.04
    # Only this environment holds the key, and only main and release tags may use it.
    environment: ${{ github.event_name == 'push' && 'cache-writer' || '' }}
    strategy:
      fail-fast: false
      matrix:
        cuda: ["12.9", "13.0"]
        cpu: [x86_64, aarch64]
        include:
          - cpu: aarch64
            platform: "@cubinet//cuda_rules:linux_aarch64"
    env:
      # Write your bucket here. A fork's pull request gets no repository variables.
      CUBINET_REMOTE_CACHE: s3://BUCKET/PREFIX
      AWS_REGION: us-east-1
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"

      - run: pip install -r ci-requirements.txt

      - name: Restore the toolchains
        uses: actions/cache@v4
        with:
          path: ~/.cache/cubinet/parts
          key: cubinet-${{ matrix.cpu }}-${{ matrix.cuda }}-${{ hashFiles('ci-requirements.txt') }}

      - name: Build
        env:
          CUDA_VERSION: ${{ matrix.cuda }}
          PLATFORM: ${{ matrix.platform }}
          CUBINET_MEMORY_LOG: "-"
          # Empty in a pull request, which then reads anonymously.
          AWS_ACCESS_KEY_ID: ${{ secrets.CACHE_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.CACHE_SECRET_ACCESS_KEY }}
        run: >
          cubinet bazel build //... --keep_going --cuda_version="$CUDA_VERSION"
          ${PLATFORM:+"--platforms=$PLATFORM"}

      - name: Report
        if: ${{ !cancelled() }}
        run: |
          cubinet report --format markdown >> "$GITHUB_STEP_SUMMARY"
          cubinet report --format html --output "$RUNNER_TEMP/report.html"

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.cuda }}-${{ matrix.cpu }}
          path: ${{ runner.temp }}/report.html

      - name: Keep the wheels
        uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.cuda }}-${{ matrix.cpu }}
          path: bazel-bin/**/*.whl
          if-no-files-found: error

      # Its JVM then leaves an archive among the toolchains, from which later jobs start sooner.
      - name: Stop Bazel
        run: cubinet bazel shutdown
