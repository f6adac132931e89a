# VMs come and go for a day. None moves, and a host sleeps once it is empty.
hosts:
  - {name: old, count: 6, cpu: 16, memory: 64GiB, power: [160, 380]}
  - {name: new, count: 6, cpu: 32, memory: 128GiB, power: [120, 420]}
reservations:
  generate: {count: 200, length: 3h, cores: [1, 2, 4, 8]}
  policy: fcfs
policy: thr-mmt
max_moves: 0
duration: 1d
