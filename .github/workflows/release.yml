name: Release
on:
  push:
    tags: ["v1.*.*"]
permissions: {}
concurrency: release
jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
          docker build --tag shotgate:release .
      - name: Test it
        env:
          SHOTGATE_IMAGE: shotgate:release
        run: scripts/env pytest -m container
      - name: Publish it, and point v1 at its digest
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "$GITHUB_REF_NAME" v1; do
            docker tag shotgate:release "$image:$tag"
            docker push "$image:$tag"
          done
          scripts/pin-image "$(docker inspect --format '{{index .RepoDigests 0}}' "$image:v1")"
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Run $GITHUB_REF_NAME from its published image" action.yml
          gh auth setup-git
          git push --force origin HEAD:refs/tags/v1
