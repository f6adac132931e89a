# Which placement policy exposes the fewest VMs to failing hosts?
#
#   tonnage sweep examples/failures-sweep.yaml --out failures
#
# docs/researcher/study.md explains it.
version: 1
scenario: failures.yaml
policies: [none]
axes:
  placement: [list, isaps, fcfs]
compare: placement  # differences are against list
seeds: 10
