# Records a short job for each commit, and comments on a pull request with how it stands against main.
# Copy it to .github/workflows/. The runner needs your hardware, podlake, its recorder, gh, and access to the bucket.
name: step time
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    # A fork's code must not run on your machines.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, gpu]
    env:
      PODLAKE_LAKE: gs://my-bucket/ci-lake
      LOGS: gs://my-bucket/ci-logs
      RUN: ${{ github.event_name == 'push' && 'main' || format('pr-{0}', github.event.number) }}
    steps:
      - uses: actions/checkout@v4
      - name: Record
        # The script gives this folder to Recorder, which labels the recording with the commit and the branch.
        run: python train.py --steps 100 --record-to "$LOGS/$RUN"
      - name: Ingest
        run: podlake ingest "$LOGS/$RUN"
      - name: Check and comment
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: |
          podlake check --run "$RUN" --baseline branch=main --format markdown > comment.md && code=0 || code=$?
          if [ -s comment.md ]; then
            gh pr comment "$PULL_REQUEST" --body-file comment.md --edit-last --create-if-none
          fi
          exit "$code"
