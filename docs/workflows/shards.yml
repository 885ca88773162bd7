name: Shotgate
on: [pull_request, merge_group]
permissions: {}
jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: shotgate
        uses: shotgate/action@v1
        with:
          shard: ${{ matrix.shard }}/3
          strict: "true"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.shotgate.outputs.report }}
  gate:
    needs: shard
    # GitHub counts a skipped job as a pass, so this one must always run.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - uses: shotgate/action@v1
        with:
          mode: merge
          reports: shards
          strict: "true"
