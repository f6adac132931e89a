# Each web VM talks mostly to its own database, and the racks' uplinks are narrow.
version: 1
hosts:
  - {name: node, count: 12, cpu: 8, memory: 32GiB, bandwidth: 10Gbit/s, power: [100, 250]}
vms:
  - {name: web, count: 12, cpu: 4, memory: 12GiB}
  - {name: db, count: 12, cpu: 4, memory: 12GiB}
network: {hosts_per_rack: 3, uplink: 5Gbit/s, latency: 10us}
flows: flows.csv
policy: none
