# Three days of generated jobs that may wait, on a grid that is cleanest at midday and cheapest at night.
version: 1
hosts:
  - {name: node, count: 8, cpu: 16, memory: 64GiB, power: [100, 300]}
jobs:
  goal: carbon
  slack: 8
  generate: {count: 300, duration: 3d, length: 2h, cores: [2, 4, 8]}
carbon: [390, 400, 410, 380, 290, 210, 180, 220, 340, 450, 440, 410]
price: [0.11, 0.10, 0.12, 0.21, 0.24, 0.18, 0.15, 0.16, 0.23, 0.29, 0.22, 0.14]
