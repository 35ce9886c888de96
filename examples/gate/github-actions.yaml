# Steps for a job that has installed hotline (see docs/ci.md), and has started
# the two builds with load on both. Anything but a pass fails the job.
- name: Compare the canary with the baseline
  run: |
    hotline gate -base http://localhost:6060 -canary http://localhost:6061 \
      -markdown gate.md -html gate.html
- name: Show the verdict
  if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
  run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
- uses: actions/upload-artifact@v4
  if: ${{ !cancelled() && hashFiles('gate.html') != '' }}
  with:
    name: gate
    path: gate.html
