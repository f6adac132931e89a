# The experiment of Ha, Kobayashi and Samejima, on generated web load: 200 hosts,
# 400 VMs and 24 hours, with a base of 5 W a host and 30 W a move.
#
#   tonnage compare examples/web.yaml --policy none,bnb,bnb-cf
#
# docs/methods/bnb.md explains it.
version: 1

# 0.5 W for each percent of CPU, with a deviation of 0.1, in five equal classes.
hosts:
  - {name: rate36, count: 40, cpu: 4, memory: 64GiB, power: [5, 41]}
  - {name: rate45, count: 40, cpu: 4, memory: 64GiB, power: [5, 50]}
  - {name: rate50, count: 40, cpu: 4, memory: 64GiB, power: [5, 55]}
  - {name: rate55, count: 40, cpu: 4, memory: 64GiB, power: [5, 60]}
  - {name: rate64, count: 40, cpu: 4, memory: 64GiB, power: [5, 69]}

# Each VM is half a host, so the day starts with two on every host.
vms:
  - {name: web, cpu: 2, memory: 4GiB}

usage:
  generate: {vms: 400, duration: 1d}

overcommit: {cpu: unlimited}
migration: instant  # the policy counts a fixed cost for each move
policy: bnb
