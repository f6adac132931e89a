# Does consolidation still pay as the VMs get busier?
#
#   tonnage sweep examples/sweep.yaml --out results
#
# docs/researcher/sweep.md explains every key.
version: 1
scenario: day-night.yaml
policies: [none, thr-mmt, lr-mmt]  # differences are against the first
axes:
  usage.generate.mean: [15%, 25%, 35%]
  usage.generate.vms: [100]
seeds: 3
