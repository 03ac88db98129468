# A GitHub Actions workflow for a repository that keeps Davit files in clusters/.
# A pull request gets its plan as a comment. After the merge, only that plan is applied.
# Add your own steps that install davit and sign in to the cloud: with the plan policy in the
# first job, and with the apply policy in the second.
name: clusters
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
    paths: [clusters/**]
jobs:
  plan:
    if: github.event.action != 'closed'
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, id-token: write}
    steps:
      - uses: actions/checkout@v4
      - run: |
          davit plan -f clusters -o json >plan.json
          davit plan -f clusters -o markdown >plan.md
          # The comment and the saved plan must be the same plan.
          grep -q "$(jq -r .id plan.json)" plan.md
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.json}
      - run: gh pr comment "$NUMBER" --body-file plan.md
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
  apply:
    if: github.event.pull_request.merged
    runs-on: ubuntu-latest
    permissions: {actions: read, contents: read, id-token: write}
    steps:
      - uses: actions/checkout@v4
        with: {ref: "${{ github.event.pull_request.merge_commit_sha }}"}
      - run: |
          run=$(gh run list --workflow clusters --commit "$REVIEWED" --status success --limit 1 --json databaseId --jq '.[0].databaseId')
          gh run download "$run" --name plan
          davit apply -f clusters --expect plan.json
        env:
          GH_TOKEN: ${{ github.token }}
          REVIEWED: ${{ github.event.pull_request.head.sha }}
