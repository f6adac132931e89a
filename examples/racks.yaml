# Two racks that are kept in balance through a day, while one host is drained for two hours.
#
#   tonnage compare examples/racks.yaml
#
# docs/reference/model.md, in the source or a release archive, explains labels and rules.
version: 1
goal: balance
interval: 15m

hosts:
  - {name: left, count: 3, cpu: 16, memory: 128GiB, power: [100, 280], labels: {rack: r1}}
  - {name: right, count: 3, cpu: 16, memory: 128GiB, power: [100, 280], labels: {rack: r2}}

vms:
  - {name: db, cpu: 4, memory: 16GiB, labels: {tier: db}}
  - {name: web, cpu: 2, memory: 4GiB}

usage:
  generate: {vms: 30, duration: 1d, mean: 40%}
overcommit: {cpu: 3}

rules:
  - {spread: {tier: db}, across: rack, at_least: 2}
  - spare_hosts: 1

drain:
  - {host: left-0, at: 2h, until: 4h}
