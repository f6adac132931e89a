# Four weeks of a small fleet in three racks, for trying the console with no cluster:
#
#   tonnage serve sim:examples/fleet.yaml --apply --approve all --speed 600
#
# Leave --approve out, and each plan waits for you.
version: 1
goal: energy
interval: 10m

hosts:
  - {name: a, count: 6, cpu: 32, memory: 256GiB, power: [130, 420], off_watts: 8, boot: 3m, shutdown: 30s, labels: {rack: r1}}
  - {name: b, count: 6, cpu: 32, memory: 256GiB, power: [130, 420], off_watts: 8, boot: 3m, shutdown: 30s, labels: {rack: r2}}
  - {name: c, count: 4, cpu: 24, memory: 192GiB, power: [170, 440], off_watts: 8, boot: 3m, shutdown: 30s, labels: {rack: r3}}

vms:
  - {name: db, cpu: 8, memory: 32GiB, labels: {tier: db}}
  - {name: app, cpu: 4, memory: 16GiB, labels: {tier: app}}
  - {name: web, cpu: 4, memory: 8GiB, labels: {tier: web}}
  - {name: build, cpu: 8, memory: 8GiB, labels: {tier: build}}

usage:
  generate: {vms: 120, duration: 28d, mean: 30%, memory: 60%}
overcommit: {cpu: 4}

rules:
  - {spread: {tier: db}, across: rack, at_least: 2}
  - spare_hosts: 1

price: 0.25  # of a kWh
carbon: 350  # grams a kWh
