# A generated workflow on two kinds of VM, whose files cross a 1 Gbit/s network.
version: 1
hosts:
  - {name: node, count: 4, cpu: 2, speed: 2000, memory: 16GiB, bandwidth: 1Gbit/s, power: [60, 150]}
vms:
  - {name: fast, count: 1, cpu: 2, speed: 2000, memory: 12GiB, sharing: space}
  - {name: slow, count: 3, cpu: 2, speed: 1000, memory: 12GiB, sharing: space}
network: {}
tasks: workflow.json
binding: best
policy: none
