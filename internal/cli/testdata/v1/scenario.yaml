version: 1
hosts:
  - {name: node, count: 3, cpu: 8, memory: 32GiB, power: [100, 250]}
vms:
  - {name: web, cpu: 2, memory: 4GiB}
usage:
  generate: {vms: 6, duration: 4h}
overcommit: {cpu: unlimited}
interval: 5m
