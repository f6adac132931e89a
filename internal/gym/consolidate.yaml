# A day of VMs that are busy by day and quiet by night.
hosts:
  - {name: old, count: 6, cpu: 16, memory: 128GiB, power: [160, 380]}
  - {name: new, count: 6, cpu: 16, memory: 128GiB, power: [90, 330]}
vms:
  - {name: large, cpu: 8, memory: 8GiB}
  - {name: small, cpu: 2, memory: 4GiB}
usage:
  generate: {vms: 60, duration: 1d, mean: 25%}
overcommit: {cpu: 4}
