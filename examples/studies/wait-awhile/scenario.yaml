# Scenario I of "Let's Wait Awhile": each night of 2020, a job of 30 minutes is due at 01:00.
# `tonnage init --study wait-awhile --trace FILE` writes this file beside its tables.
version: 1
hosts:
  - {name: h, cpu: 1, memory: 1GiB, power: [0, 2000]}  # so that a job takes one kWh
policy: none
start: 2020-01-01
jobs: {path: jobs-8h.csv, goal: carbon}
carbon: {path: carbon.csv, forecast: {noise: 5%}}
