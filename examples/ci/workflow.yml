# Needs eksbench among the repository's npm dependencies, a deployed stack, and three repository variables:
# AWS_REGION, AWS_ROLE_ARN (a role that trusts GitHub's OIDC provider) and RESULTS_BUCKET.
name: benchmark

on:
  push:
    branches: [main]
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  benchmark:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(github.event_name == 'push' && '["eks"]' || github.event_name == 'release' && '["local"]' || '["local", "eks"]') }}
    env:
      TARGET: ${{ matrix.target }}
      TRIGGER: ${{ github.event_name == 'workflow_dispatch' && 'manual' || github.event_name }}
      STORE: ${{ matrix.target == 'eks' && '--stack=eksbench' || '--results=results' }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci
      - if: matrix.target == 'local'
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: matrix.target == 'local'
        run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          aws-region: ${{ vars.AWS_REGION }}
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          # The role's maximum session duration must allow this.
          role-duration-seconds: 7800

      # Detached, so that the id is known even if this job is cancelled.
      - name: Start
        id: start
        run: |
          run=$(npx eksbench run eksbench.yaml --detach "$STORE" --target "$TARGET" --trigger "$TRIGGER" --set "commit=$GITHUB_SHA")
          echo "run=$run" >> "$GITHUB_OUTPUT"
          echo "RUN=$run" >> "$GITHUB_ENV"

      - name: Wait
        run: |
          until npx eksbench show "$RUN" "$STORE" --json | jq --exit-status --null-input 'input.teardown.status != "pending"' &> /dev/null; do
            sleep 15
          done

      # Changes nothing if the run has ended. On eks the teardown carries on without this runner.
      - name: Tear down
        if: always() && steps.start.outputs.run != ''
        run: npx eksbench cancel "$RUN" "$STORE" --detach || { sleep 20; npx eksbench cancel "$RUN" "$STORE" --detach; }

      - name: Keep the results
        if: always() && steps.start.outputs.run != ''
        env:
          BUCKET: ${{ vars.RESULTS_BUCKET }}
        run: |
          mkdir -p benchmark
          npx eksbench show "$RUN" "$STORE" --json > benchmark/run.json || test -s benchmark/run.json
          npx eksbench report "$RUN" "$STORE" --out benchmark/report.html
          npx eksbench logs "$RUN" "$STORE" > benchmark/logs.txt || true
          npx eksbench export "$RUN" "$STORE" --format markdown >> "$GITHUB_STEP_SUMMARY"
          aws s3 sync benchmark "s3://$BUCKET/$GITHUB_EVENT_NAME/$GITHUB_RUN_ID/$TARGET/"
      - uses: actions/upload-artifact@v6
        if: always() && steps.start.outputs.run != ''
        with:
          name: benchmark-${{ matrix.target }}
          path: benchmark

      - name: Verdict
        run: |
          jq --exit-status '.status == "succeeded" and .teardown.status != "leaked" and all(.expectations[]; .status != "failed")' benchmark/run.json
