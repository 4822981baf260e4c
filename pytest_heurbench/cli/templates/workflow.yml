# Needs two committed files: requirements.txt, which installs your project and pytest-heurbench,
# and the baseline that `pytest --heurbench-update-baseline` writes.
name: heurbench
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt
      - run: pytest --heurbench-baseline=heurbench-baseline.json --heurbench-out=results --junitxml=junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: heurbench
          path: |
            results
            junit.xml
