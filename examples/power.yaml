# Hosts slow down when there is little to do, and a cap holds them back at the daily peak.
version: 1
hosts:
  - name: node
    count: 8
    cpu: 16
    memory: 64GiB
    power: [100, 300]
    frequencies: [40%, 60%, 80%]
    governor: schedutil
vms:
  - {name: web, cpu: 4, memory: 8GiB}
usage:
  generate: {vms: 32, mean: 35%}
power_cap: 1.5kW
policy: none
