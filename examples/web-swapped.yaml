# web.yaml with its two costs swapped: a base of 30 W a host and 5 W a move.
#
#   tonnage compare examples/web-swapped.yaml --policy none,bnb:move=5,bnb-cf:move=5
#
# docs/methods/bnb.md explains it.
version: 1

# 0.5 W for each percent of CPU, with a deviation of 0.1, in five equal classes.
hosts:
  - {name: rate36, count: 40, cpu: 4, memory: 64GiB, power: [30, 66]}
  - {name: rate45, count: 40, cpu: 4, memory: 64GiB, power: [30, 75]}
  - {name: rate50, count: 40, cpu: 4, memory: 64GiB, power: [30, 80]}
  - {name: rate55, count: 40, cpu: 4, memory: 64GiB, power: [30, 85]}
  - {name: rate64, count: 40, cpu: 4, memory: 64GiB, power: [30, 94]}

# Each VM is half a host, so the day starts with two on every host.
vms:
  - {name: web, cpu: 2, memory: 4GiB}

usage:
  generate: {vms: 400, duration: 1d}

overcommit: {cpu: unlimited}
migration: instant  # the policy counts a fixed cost for each move
policy: bnb:move=5
