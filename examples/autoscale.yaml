# Two small workers cannot keep up with these tasks. Up to twelve may run.
version: 1
interval: 1m
hosts:
  - {name: node, count: 4, cpu: 16, memory: 64GiB, power: [100, 250], boot: 1m}
vms:
  - {name: worker, count: 2, max_count: 12, cpu: 2, memory: 4GiB, sharing: space}
autoscale: {target: 70%, cooldown: 5m}
tasks:
  generate: {count: 2000, gap: 10s, length: 100000}
