name: Shotgate mutants
on: [pull_request, merge_group]
permissions:
  contents: read
  checks: write
jobs:
  mutate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: shotgate/action@v1
        with:
          mode: mutate
          strict: "true"
          diff: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
