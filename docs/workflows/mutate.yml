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
          # A pull request is checked out as a merge commit, whose first parent is the base.
          diff: ${{ github.event.merge_group.base_sha || 'HEAD^1' }}
